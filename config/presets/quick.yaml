# Everything in miniature on the synthetic hospital. It shows the outputs; it proves nothing.
source: synthetic
data_dir: null
synthetic: {patients: 4000}
results_dir: results/quick
epsilons: [1, 9]
seeds: [0, 1]
bootstrap: 2000
claims: {resamples: 1000}

defaults:
  noise_multiplier: {low: 0.7, high: 5, log: true}
  learning_rate: {low: 0.003, high: 0.02}
  epochs: &epochs {low: 5, high: 20}
  batch_size: &batch {low: 64, high: 512}

experiments:
  noise_multiplier: {trials: 4, values: [1, 2, 4], settings: &short {epochs: *epochs, batch_size: *batch}}
  clipping_bound: {trials: 4, values: [0.01, 0.3, 1, 10], settings: *short}
  batch_size: {trials: 4, values: [64, 512, full]}
  runtime: {trials: 4, values: [0.02, 0.1, 0.5]}
  depth: {trials: 4, values: [1, 2, 3, 6], settings: {width: {low: 16, high: 128}, batch_size: *batch}}
  width: {trials: 4, values: &widths [9, 81, 243]}
  activation: {trials: 4}
  group_norm: {trials: 4, values: [none, 1, 12, 120]}
  layer_norm: {trials: 4, values: *widths}
  non_private: {trials: 4, values: [9, 81]}
  lstm: {settings: {width: 32, epochs: 5, batch_size: 64, learning_rate: 0.01}}
  adaptive_clipping: {trials: 4}
  accountant: {trials: 4}
  private_tuning: {trials: 6, settings: {epochs: 10, batch_size: 256}}
  recipe: {trials: 4}
  ablation: {trials: 4, epsilons: [1]}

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
