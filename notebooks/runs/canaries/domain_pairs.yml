notebook: ../domain_pairs.py
parameters: {seeds: 2, rival_seeds: 1, target_size: 80, pairs: [amazon webcam]}
datasets:
  office-caltech-surf:
