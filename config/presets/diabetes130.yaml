# 101,766 real, open hospital encounters with 25 diagnosis labels: the shape of the thesis's task,
# with a large test split. The values and the trials are few, so that
# it fits two cores.
source: diabetes130
data_dir: null          # the folder with diabetic_data.csv or its gzip; downloaded if unset
results_dir: results/diabetes130
epsilons: [1, 9]
bootstrap: 2000

warm_start: true
pilot_trials: 30
check_edges: true
final_seeds: 2
repeats: 1              # 2 narrows the claims' intervals, for twice the time

run: [noise_multiplier, clipping_bound, batch_size, runtime, depth, width, activation, group_norm,
      layer_norm, non_private, tuned_baselines, schedule_transfer, logistic_regression,
      gradient_boosting, recipe, release_recipe]

defaults:
  noise_multiplier: {low: 0.5, high: 20, log: true}
  clipping_bound: {low: 0.02, high: 3, log: true}
  learning_rate: &rate {low: 0.0003, high: 0.1, log: true}
  weight_decay: {low: 1e-6, high: 0.01, log: true, scaled: true}
  epochs: &epochs {low: 3, high: 80, log: true}
  batch_size: &batch {low: 256, high: 16384, log: true}

experiments:
  noise_multiplier:
    trials: 5
    values: [1, 2, 4]
    settings:
      epochs: {low: 3, high: 160, log: true}
      batch_size: {low: 32, high: 65536, log: true}
  clipping_bound:
    trials: 5
    values: [0.01, 0.3, 1, 10]
    settings:                       # a small bound needs a decay that is as much smaller
      {epochs: *epochs, batch_size: *batch, weight_decay: {low: 1e-8, high: 0.1, log: true, scaled: true}}
  batch_size: {trials: 5, values: [128, 512, 3000]}
  runtime: {trials: 5, values: [0.25, 2, 5]}
  # Another architecture needs more trials, to find its own learning rate.
  depth: {trials: 10, values: [1, 2, 3, 4], settings: {width: 81, batch_size: *batch}}
  width: {trials: 10, values: &widths [9, 81, 162]}
  activation: {trials: 10, settings: {learning_rate: *rate}}
  group_norm: {trials: 10, values: [none, 1, 27], settings: {width: 81}}
  layer_norm: {trials: 10, values: *widths}
  non_private:
    trials: 5
    values: [81]
    variants: [{name: none}, {name: layer, normalization: layer}]
    settings: &plain
      learning_rate: *rate
      weight_decay: {low: 1e-7, high: 0.01, log: true}
  tuned_baselines:
    private: false
    trials: 5
    final_seeds: 5                  # it has no neighbours with which to pool the spread of seeds
    values: [{name: mlp}]
    settings: {<<: *plain, feature_limit: 3, averaging: 0.15}
  recipe:
    trials: 10
    values:
      - {name: thesis}
      - {name: improved, feature_limit: 3, normalization: layer, noise_multiplier: calibrated,
         accountant: prv, averaging: 0.15}
      - {name: linear, depth: 1, feature_limit: 3, input_norm: 4, optimizer: sgd, momentum: 0.5,
         weight_decay: 0, batch_size: full, epochs: 40, noise_multiplier: calibrated,
         accountant: gaussian, clipping_bound: 0.3, learning_rate: {low: 50, high: 1500, log: true}}

schedule_transfer: {seeds: 2}
logistic_regression:
  {penalty: l2, solver: lbfgs, C: [0.01, 0.1, 1], feature_limit: 3}
gradient_boosting: {depths: [4], learning_rate: 0.1, trees: 200}
