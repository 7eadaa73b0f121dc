# 101,766 real, open hospital encounters with 25 diagnosis labels: the shape of the thesis's task,
# with a test split large enough to decide its claims. The values and the epochs are few, so that
# it fits two cores.
source: diabetes130
data_dir: null          # the folder with diabetic_data.csv or its gzip; downloaded if unset
results_dir: results/diabetes130
epsilons: [1, 9]
bootstrap: 2000

warm_start: true
pilot_trials: 24
final_seeds: 2
repeats: 2

run: [noise_multiplier, clipping_bound, batch_size, runtime, depth, width, activation, group_norm,
      layer_norm, non_private, tuned_baselines, logistic_regression, gradient_boosting, recipe]

defaults:
  weight_decay: 0.001
  epochs: &epochs {low: 1, high: 10}
  batch_size: &batch {low: 128, high: 2048}

experiments:
  noise_multiplier:
    trials: 6
    values: [1, 2, 4]
    settings: {epochs: {low: 1, high: 25}, batch_size: {low: 128, high: 3072}}
  clipping_bound: {trials: 6, values: [0.01, 0.3, 1, 10], settings: {epochs: *epochs, batch_size: *batch}}
  batch_size: {trials: 6, values: [128, 512, 3000]}
  runtime: {trials: 6, values: [0.25, 1.5, 4], settings: {epochs: {low: 1, high: 50}}}
  depth: {trials: 6, values: [1, 2, 3, 4], settings: {width: 81, batch_size: *batch}}
  width: {trials: 6, values: &widths [9, 81, 243]}
  activation: {trials: 8, settings: {learning_rate: {low: 0.0009, high: 0.011}}}
  group_norm: {trials: 6, values: [none, 1, 27], settings: {width: 81}}
  layer_norm: {trials: 6, values: *widths}
  non_private:
    trials: 6
    values: [81]
    variants: [{name: none}, {name: layer, normalization: layer}]
    settings: &plain
      learning_rate: {low: 0.0001, high: 0.03, log: true}
      weight_decay: {low: 1e-7, high: 0.01, log: true}
  tuned_baselines:
    private: false
    trials: 6
    repeats: 1
    values: [{name: mlp}]
    settings: {<<: *plain, feature_limit: 3, averaging: 0.15}
  recipe:
    trials: 6
    values:
      - {name: thesis}
      - {name: improved, feature_limit: 3, normalization: layer, noise_multiplier: calibrated,
         accountant: prv, averaging: 0.15}
      - {name: linear, depth: 1, feature_limit: 3, input_norm: 4, optimizer: sgd, momentum: 0.5,
         weight_decay: 0, batch_size: full, epochs: 20, noise_multiplier: calibrated,
         accountant: gaussian, clipping_bound: 0.3, learning_rate: {low: 100, high: 1000, log: true}}

logistic_regression:
  {penalty: l2, solver: lbfgs, C: [0.01, 0.1, 1], feature_limit: 3}
gradient_boosting: {depths: [4], learning_rate: 0.1, trees: 200}
