# 12,000 real, open ICU stays: in-hospital death from the first 48 hours. Every experiment, with
# few values and trials so that it fits two cores. Raising `trials` keeps those already run.
source: physionet2012
data_dir: null
results_dir: results/physionet2012

defaults:
  noise_multiplier: {low: 0.7, high: 5, log: true}
  epochs: &epochs {low: 5, high: 25}
  batch_size: &batch {low: 64, high: 512}

experiments:
  noise_multiplier:
    {trials: 8, values: [1, 2, 4], settings: &short {epochs: *epochs, batch_size: *batch}}
  clipping_bound: {trials: 8, values: [0.01, 0.5, 1, 2, 10], settings: *short}
  batch_size: {trials: 8, values: [64, 512, full]}
  runtime: {trials: 8, values: [0.05, 0.25, 2]}
  depth:
    {trials: 8, values: [1, 2, 3, 6], settings: {width: {low: 16, high: 128}, batch_size: *batch}}
  width: {trials: 8, values: &widths [9, 81, 243]}
  activation: {trials: 8}
  group_norm: {trials: 8, values: [none, 1, 12, 120]}
  layer_norm: {trials: 8, values: *widths}
  non_private: {trials: 8, values: [9, 81]}
  lstm: {settings: {width: 64, epochs: 6}}
  adaptive_clipping: {trials: 8}
  accountant: {trials: 8}
  private_tuning: {trials: 12, settings: {epochs: 15, batch_size: 256}}
  recipe:
    {trials: 24, seeds: 5, settings: {epochs: {low: 5, high: 40}, batch_size: {low: 64, high: 1024}}}
  ablation: {trials: 8, epsilons: [1, 4]}

logistic_regression: {penalty: l2, C: [0.0003, 0.001, 0.003, 0.01, 0.03]}
gradient_norms: {settings: {epochs: 25, batch_size: 256}}
audit: {settings: {epochs: 10, batch_size: 512}}
reward_search:
  repeats: 3
  trials: 25
  generation: 5
  settings:
    noise_multiplier: {points: 9}
    learning_rate: {points: 9}
    epochs: 3
