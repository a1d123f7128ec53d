format: jb-book
root: notebooks/welcome
parts:
  - caption: With your own images
    chapters:
      - file: notebooks/guides/tutorial
      - file: book/labelling
      - file: book/which_method
      - file: book/piles
      - file: book/models
      - file: book/unlabelled
      - file: book/python
  - caption: The method
    chapters:
      - file: notebooks/theory/primer
        sections:
          - file: notebooks/theory/as_a_loss
      - file: notebooks/method/selection
      - file: notebooks/method/pipeline
      - file: notebooks/theory/bounds
        sections:
          - file: notebooks/theory/real_bound
      - file: notebooks/method/first_experiment
  - caption: Checking the WaSS paper
    chapters:
      - file: notebooks/replication/verdict
      - file: book/protocol
      - file: notebooks/replication/training
      - file: notebooks/replication/table1
      - file: notebooks/replication/table2
      - file: book/figures
        sections:
          - file: notebooks/replication/figure01
          - file: notebooks/replication/figure02
          - file: notebooks/replication/figure03
          - file: notebooks/replication/figure04
          - file: notebooks/replication/figure05
          - file: notebooks/replication/figure07
          - file: notebooks/replication/figure08
          - file: notebooks/replication/figure10
      - file: notebooks/replication/why_different
  - caption: Checking methods without labels
    chapters:
      - file: notebooks/shift/mars
        sections:
          - file: notebooks/shift/toy
          - file: notebooks/shift/bound
      - file: notebooks/shift/usps_mnist
      - file: notebooks/shift/digits
      - file: notebooks/shift/proportions
      - file: notebooks/shift/partial
      - file: notebooks/shift/pu_tables
      - file: notebooks/shift/why_gromov
  - caption: Beyond the papers
    chapters:
      - file: notebooks/beyond/recipe
        sections:
          - file: notebooks/beyond/uneven
      - file: notebooks/beyond/archive
      - file: notebooks/beyond/ablation
      - file: notebooks/beyond/tuned
      - file: notebooks/beyond/unfamiliar
      - file: notebooks/beyond/pile
      - file: notebooks/beyond/pile_test
      - file: notebooks/beyond/counts
      - file: book/solver
      - file: notebooks/benchmarks/speed
      - file: notebooks/benchmarks/solver_speed
  - caption: Extending the experiments
    chapters:
      - file: book/extending
        sections:
          - file: notebooks/extending/idea
          - file: notebooks/extending/network
          - file: notebooks/extending/selector
          - file: notebooks/extending/recipe
          - file: notebooks/extending/dataset
          - file: notebooks/extending/collection
          - file: notebooks/extending/experiment
      - file: book/batches
      - file: book/runs
        sections:
          - file: notebooks/runs/split
      - file: book/lab
      - file: book/package
  - caption: Reference
    chapters:
      - file: book/commands
      - file: book/inputs
      - file: book/api
      - file: book/limits
      - file: book/changelog
      - file: book/glossary
      - file: book/bibliography
