# conda env create -f environment.yml && conda activate wass && make book VENV=
name: wass
channels: [conda-forge]
dependencies:
  - python>=3.11
  - make
  - pip
  - pytorch>=2.5
  - torchvision>=0.20
  - pip:
      - --editable .[dev]
