# The thesis's experiments and values on MIMIC-III, for a small share of its compute: each point is
# searched twice, by 10 trials that a pilot guides, and what each search chose is trained again on
# two fresh seeds. The ranges are wider than the thesis's, and have not been tried on MIMIC-III.
# `mimicdp estimate` gives the cost on your machine.
results_dir: results/thesis-fast

warm_start: true
pilot_trials: 40
check_edges: true
final_seeds: 2
repeats: 2

run: [noise_multiplier, clipping_bound, batch_size, runtime, depth, width, activation, group_norm,
      layer_norm, non_private, tuned_baselines, linear_non_private, logistic_regression,
      gradient_boosting, lstm, split_stability, gradient_norms, adaptive_clipping, accountant,
      private_tuning, recipe, ablation, linear_ablation, audit, schedule_transfer,
      release_recipe, reward_search]

defaults:
  noise_multiplier: {low: 0.5, high: 8, log: true}
  clipping_bound: {low: 0.1, high: 10, log: true}
  learning_rate: &rate {low: 0.0001, high: 0.05, log: true}
  weight_decay: {low: 1e-6, high: 0.1, log: true, scaled: true}
  epochs: &epochs {low: 3, high: 300, log: true}
  batch_size: &batch {low: 32, high: 8192, log: true}

experiments:
  noise_multiplier:
    trials: 10
    settings: {epochs: *epochs, batch_size: {low: 32, high: 16384, log: true}}
  clipping_bound:
    trials: 10
    settings:                       # a small bound needs a decay that is as much smaller
      {epochs: *epochs, batch_size: *batch, weight_decay: {low: 1e-9, high: 0.1, log: true, scaled: true}}
  batch_size: {trials: 10}
  runtime: {trials: 10}
  # These two search more settings than the pilot does.
  depth: {trials: 20, settings: {batch_size: *batch}}
  activation: {trials: 20, settings: {learning_rate: *rate}}
  width: {trials: 10}
  group_norm: {trials: 10}
  layer_norm: {trials: 10}
  non_private:
    trials: 10
    settings: &plain
      learning_rate: {low: 1e-5, high: 0.01, log: true}
      weight_decay: {low: 1e-7, high: 0.01, log: true}
  tuned_baselines:                  # the improved recipe's feature limit, without privacy
    private: false
    trials: 10
    values:
      - {name: mlp}
      - {name: mlp_layer_norm, normalization: layer}
      - {name: mlp_pooled, features: pooled}
    settings: {<<: *plain, feature_limit: 3, averaging: 0.15}
  lstm: {final_seeds: 0}
  private_lstm:                     # not in `run`, since MIMIC's long stays make it costly
    warm_start: false               # the pilots train an MLP, whose best settings do not suit an LSTM
    trials: 10
    values:
      - {name: lstm, model: lstm, width: 32, learning_rate: {low: 0.004, high: 0.06, log: true}}
      - &beside_lstm {name: mlp, normalization: layer,
                      learning_rate: {low: 0.001, high: 0.015, log: true}}
      - {<<: *beside_lstm, name: mlp_pooled, features: pooled}
    settings: {feature_limit: 3, noise_multiplier: calibrated, accountant: prv, averaging: 0.15,
               epochs: 12, batch_size: 1024, clipping_bound: 1,
               weight_decay: {low: 0.0001, high: 0.03, log: true}}
  adaptive_clipping: {trials: 10}
  accountant: {trials: 10}
  recipe:
    trials: 20
    values:
      - {name: thesis}
      - &improved {name: improved, feature_limit: 3, normalization: layer,
                   noise_multiplier: calibrated, accountant: prv, averaging: 0.15}
      - {<<: *improved, name: improved_pooled, features: pooled}
      - &linear
        name: linear
        depth: 1
        features: pooled
        feature_limit: 3
        input_norm: 4
        optimizer: sgd
        momentum: 0.5
        weight_decay: 0
        batch_size: full
        noise_multiplier: calibrated
        accountant: gaussian
        epochs: {low: 10, high: 100, log: true}
        clipping_bound: {low: 0.1, high: 1, log: true}
        learning_rate: {low: 10, high: 1000, log: true}
  ablation: {trials: 10}
  linear_ablation:                  # the linear recipe, less one part at a time
    trials: 40
    values:
      - *linear
      - {<<: *linear, name: no_pooling, features: all}
      - {<<: *linear, name: no_feature_limit, feature_limit: null}
      - {<<: *linear, name: no_input_norm, input_norm: null,
         clipping_bound: {low: 0.3, high: 3, log: true}, learning_rate: {low: 1, high: 100, log: true}}
      - {<<: *linear, name: no_momentum, momentum: 0}
      - {<<: *linear, name: no_exact_accounting, accountant: rdp}
  linear_non_private:               # the linear recipe without privacy
    private: false
    warm_start: false
    trials: 20
    values:
      - {<<: *linear, epochs: {low: 20, high: 300, log: true},
         weight_decay: {low: 1e-7, high: 0.001, log: true}}

logistic_regression:
  {penalty: l2, solver: lbfgs, C: [0.001, 0.003, 0.01, 0.03, 0.1], feature_limit: 3}
