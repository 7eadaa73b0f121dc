# Everything in miniature on the synthetic hospital. It shows the outputs; it proves nothing.
source: synthetic
data_dir: null
synthetic: {patients: 4000}
results_dir: results/quick-warm
epsilons: [1, 9]
bootstrap: 2000
claims: {resamples: 1000}

warm_start: true
pilot_trials: 24
final_seeds: 2

run: [noise_multiplier, clipping_bound, batch_size, runtime, depth, width, activation, group_norm,
      layer_norm, non_private, logistic_regression, gradient_boosting, lstm, split_stability,
      gradient_norms, adaptive_clipping, accountant, private_tuning, recipe, ablation,
      linear_ablation, audit, schedule_transfer, release_recipe, reward_search]

defaults:
  noise_multiplier: {low: 0.7, high: 25, log: true}
  clipping_bound: {low: 0.05, high: 3, log: true}
  learning_rate: &rate {low: 0.001, high: 0.1, log: true}
  weight_decay: {low: 1e-5, high: 0.1, log: true, scaled: true}
  epochs: &epochs 15      # fixed to save time; the scores would still rise with more
  batch_size: &batch {low: 64, high: 4096, log: true}

experiments:
  noise_multiplier:
    trials: 3
    values: [1, 2, 4]
    epsilons: [9]       # with so few rows, epsilon 1 allows hardly a step at a multiplier of 1
    settings: {epochs: *epochs, batch_size: *batch}
  clipping_bound:
    trials: 3
    values: [0.01, 0.3, 1, 10]
    settings: {epochs: *epochs, batch_size: *batch, weight_decay: {low: 1e-7, high: 1, log: true, scaled: true}}
  batch_size: {trials: 3, values: [64, 512, full]}
  runtime: {trials: 3, values: [0.02, 0.1, 0.5]}
  depth: {trials: 3, values: [1, 2, 3, 4], settings: {width: 81, batch_size: *batch}}
  width: {trials: 3, values: &widths [9, 81, 243]}
  activation:
    trials: 3
    settings: {learning_rate: *rate, sigmoid_scale: 1.58, sigmoid_temperature: 3, sigmoid_offset: 0.71}
  group_norm: {trials: 3, values: [none, 1, 27], settings: {width: 81}}
  layer_norm: {trials: 3, values: *widths}
  non_private:
    trials: 3
    values: [81]
    settings: {learning_rate: {low: 0.0001, high: 0.1, log: true}, weight_decay: {low: 1e-6, high: 0.1}}
  lstm: {final_seeds: 0, seeds: 1, settings: {width: 32, epochs: 5, batch_size: 64, learning_rate: 0.01}}
  adaptive_clipping: {trials: 3}
  accountant: {trials: 3}
  private_tuning: {trials: 6, settings: {epochs: 10, batch_size: 256}}
  recipe:
    trials: 4
    values:
      - {name: thesis}
      - {name: improved, feature_limit: 3, normalization: layer, noise_multiplier: calibrated,
         accountant: prv, averaging: 0.15}
      - &linear {name: linear, depth: 1, features: pooled, feature_limit: 3, input_norm: 4,
                 optimizer: sgd, momentum: 0.5, weight_decay: 0, batch_size: full, epochs: 20,
                 noise_multiplier: calibrated, accountant: gaussian, clipping_bound: 0.3,
                 learning_rate: {low: 10, high: 300, log: true}}
  ablation: {trials: 3, epsilons: [1]}
  linear_ablation:
    {trials: 4, epsilons: [1], values: [*linear, {<<: *linear, name: no_pooling, features: all}]}

logistic_regression: {penalty: l2, solver: lbfgs, C: [0.003], feature_limit: 3}
gradient_boosting: {depths: [2], learning_rate: 0.2, trees: 10}
schedule_transfer: {seeds: 2}
release_recipe: {seeds: 1, epsilons: [9]}
split_stability: {splits: 4}
gradient_norms: {settings: {epochs: 15, batch_size: 128}}
audit: {canaries: 500, settings: {epochs: 10, batch_size: 512}}
reward_search:
  repeats: 2
  trials: 16
  generation: 4
  settings:
    noise_multiplier: {points: 7}
    learning_rate: {points: 7}
    epochs: 2
    batch_size: 64
