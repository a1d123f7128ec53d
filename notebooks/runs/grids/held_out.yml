# The test of our recipe. recipe="auto" was developed on the paper's splits, which are
# excluded here. Few shots vary most from draw to draw, so they get the most seeds.
notebook: ../split.py
parameters:
  protocol: {methods: [auto, target-only]}
  variants:
    disjoint 1: {setting: disjoint, shots: 1, seeds: 6}
    disjoint 5: {setting: disjoint, shots: 5, seeds: 4}
    disjoint 20: {setting: disjoint, shots: 20, seeds: 2}
    disjoint 100: {setting: disjoint, shots: 100, seeds: 2}
    open 1: {setting: open, shots: 1, seeds: 4}
    open 5: {setting: open, shots: 5, seeds: 2}
    open 20: {setting: open, shots: 20, seeds: 2}
    open 100: {setting: open, shots: 100, seeds: 2}
    open-renamed 1: {setting: open-renamed, shots: 1, seeds: 4}
    open-renamed 5: {setting: open-renamed, shots: 5, seeds: 2}
datasets:
  fashion-mnist: {random: 20, seed: 2026, exclude: [0 1 2, 3 4 5, 6 7 8, 9 0 1]}
  cifar10: {random: 20, seed: 2026, exclude: [0 1 2, 3 4 5, 6 7 8, 9 0 1]}
  cifar100: {random: 20, seed: 2026, exclude: [72 4 95, 73 32 67, 92 70 82, 16 61 9]}
  pacs: {random: 20, seed: 2026, exclude: [0 1 2, 3 4 5, 1 2 6, 0 3 5]}
  office31: {random: 20, seed: 2026, exclude: [0 1 2]}
