# The 100 real patients of the open MIMIC-IV demo. It checks the path from raw tables to
# figures; 82 training stays are too few to learn from.
source: mimic4_demo
data_dir: null
results_dir: results/mimic4-demo
run: [clipping_bound, logistic_regression]
epsilons: [1, 9]
trials: 5

experiments:
  clipping_bound:
    values: [0.1, 1]
    settings:
      noise_multiplier: {low: 2, high: 5}
      epochs: {low: 1, high: 20}
      batch_size: {low: 4, high: 32}
