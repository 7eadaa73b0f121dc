# 12,000 real, open ICU stays: in-hospital death from the first 48 hours. Every experiment, with
# few values and trials so that it fits two cores. Raising `trials` keeps those already run.
source: physionet2012
data_dir: null
results_dir: results/physionet2012-warm
epsilons: [1, 4, 9]

warm_start: true
pilot_trials: 60
check_edges: true
final_seeds: 2
repeats: 1              # 2 also measures the luck of the search, for twice the time

run: [recipe, private_lstm, tuned_baselines, linear_non_private, logistic_regression,
      gradient_boosting, noise_multiplier, clipping_bound, batch_size, runtime, depth, width,
      activation, group_norm, layer_norm, non_private, lstm, split_stability, gradient_norms,
      adaptive_clipping, accountant, private_tuning, ablation, linear_ablation, audit,
      schedule_transfer, release_recipe, reward_search]

defaults:
  noise_multiplier: {low: 0.5, high: 30, log: true}
  clipping_bound: {low: 0.7, high: 40, log: true}
  learning_rate: &rate {low: 0.0003, high: 0.05, log: true}
  weight_decay: {low: 0.0003, high: 10, log: true, scaled: true}
  epochs: &epochs {low: 2, high: 200, log: true}
  batch_size: &batch {low: 64, high: 4000, log: true}

experiments:
  noise_multiplier:
    trials: 10
    values: [1, 2, 4]
    settings: {epochs: *epochs, batch_size: {low: 8, high: 4000, log: true}}
  clipping_bound:
    trials: 10
    values: [0.01, 0.3, 1, 10]
    settings:                       # a small bound needs a decay that is as much smaller
      {epochs: *epochs, batch_size: *batch, weight_decay: {low: 1e-7, high: 30, log: true, scaled: true}}
  batch_size: {trials: 10, values: [64, 512, full]}
  runtime: {trials: 10, values: [0.05, 0.25, 2]}
  depth:
    trials: 10
    values: [1, 2, 3, 4]
    epsilons: [4, 9]                # at 1, the pilot misleads the searches of the deeper networks
    settings: {width: 81, batch_size: *batch}
  width: {trials: 10, values: &widths [9, 81, 243]}
  activation: {trials: 10, settings: {learning_rate: *rate}}
  group_norm:
    trials: 10
    values: [none, 1, 27]
    settings:
      width: 81
      # At epsilon 1 the pilot's MLP does best with a decay near 2. A network with layer norm
      # does not, and a short search would not find its way back from there.
      weight_decay: &light_decay {low: 1e-5, high: 0.5, log: true, scaled: true}
  layer_norm: {trials: 10, values: *widths, settings: {weight_decay: *light_decay}}
  non_private:
    trials: 10
    values: [81]
    settings: &plain
      learning_rate: {low: 1e-5, high: 0.03, log: true}
      weight_decay: {low: 1e-5, high: 1, log: true}
  tuned_baselines:                  # the improved recipe's feature limit, without privacy
    private: false
    trials: 10
    final_seeds: 5
    values:
      - {name: mlp}
      - {name: mlp_layer_norm, normalization: layer}
      - {name: mlp_pooled, features: pooled}
    settings: {<<: *plain, feature_limit: 3, averaging: 0.15}
  lstm:
    trials: 12
    final_seeds: 3
    warm_start: false
    check_edges: false
    settings: {width: 32, batch_size: 128, feature_limit: 3, averaging: 0.15,
               epochs: {low: 4, high: 16, log: true},
               learning_rate: {low: 0.001, high: 0.03, log: true},
               weight_decay: {low: 1e-5, high: 0.01, log: true}}
  private_lstm:                     # equal searches, each over a fifteenfold range of learning rates
    warm_start: false               # the pilots train an MLP, whose best settings do not suit an LSTM
    check_edges: false              # its few trials are all needed for the search
    trials: 10
    final_seeds: 3
    epsilons: [1, 2, 4, 9]
    values:
      - {name: lstm, model: lstm, width: 32, learning_rate: {low: 0.004, high: 0.06, log: true}}
      - &beside_lstm {name: mlp, normalization: layer,
                      learning_rate: {low: 0.001, high: 0.015, log: true}}
      - {<<: *beside_lstm, name: mlp_pooled, features: pooled}
    settings: {feature_limit: 3, noise_multiplier: calibrated, accountant: prv, averaging: 0.15,
               epochs: 12, batch_size: 400, clipping_bound: 1,
               weight_decay: {low: 0.0001, high: 0.03, log: true}}
  adaptive_clipping: {trials: 10}
  accountant: {trials: 10}
  private_tuning: {trials: 12, settings: {epochs: 15, batch_size: 256}}
  recipe:
    trials: 30
    final_seeds: 3
    epsilons: [1, 2, 4, 9]
    values:
      - {name: thesis}
      - &improved {name: improved, feature_limit: 3, normalization: layer,
                   noise_multiplier: calibrated, accountant: prv, averaging: 0.15,
                   weight_decay: *light_decay}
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
        epochs: {low: 10, high: 20}
        clipping_bound: 1             # only its product with the learning rate matters much
        learning_rate: {low: 4, high: 30, log: true}
  ablation: {trials: 30, final_seeds: 3, epsilons: [1], settings: {weight_decay: *light_decay}}
  linear_ablation:                  # the linear recipe, less one part at a time
    trials: 30
    final_seeds: 3
    epsilons: [1, 4]
    values:
      - *linear
      - {<<: *linear, name: no_pooling, features: all}
      - {<<: *linear, name: no_feature_limit, feature_limit: null}
      - {<<: *linear, name: no_input_norm, input_norm: null, clipping_bound: 4,
         learning_rate: {low: 0.2, high: 1.6, log: true}}
      - {<<: *linear, name: no_momentum, momentum: 0, learning_rate: {low: 8, high: 60, log: true}}
      - {<<: *linear, name: no_exact_accounting, accountant: rdp}
  linear_non_private:               # the linear recipe without privacy
    private: false
    warm_start: false
    trials: 20
    values:
      - {<<: *linear, epochs: {low: 20, high: 200, log: true},
         learning_rate: {low: 0.5, high: 10, log: true},
         weight_decay: {low: 1e-5, high: 0.01, log: true}}

logistic_regression:
  {penalty: l2, solver: lbfgs, C: [0.0003, 0.001, 0.003, 0.01, 0.03], feature_limit: 3}
release_recipe: {epsilons: [1, 2, 4, 9]}
gradient_boosting: {depths: [2, 4]}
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
