# The 100 real patients of the open MIMIC-IV demo. It checks the path from raw tables to
# figures; its 112 stays are too few to learn from.
source: mimic4_demo
data_dir: null
results_dir: results/mimic4-demo
run: [noise_multiplier, clipping_bound, non_private, logistic_regression]
epsilons: [1, 9]
trials: 5

defaults:
  noise_multiplier: {low: 1.5, high: 5}
  epochs: &epochs {low: 1, high: 20}
  batch_size: &batch {low: 4, high: 32}

experiments:
  noise_multiplier: {values: [1, 3, 5], settings: &short {epochs: *epochs, batch_size: *batch}}
  clipping_bound: {values: [0.1, 1, 10], settings: *short}
  non_private: {values: [81]}
