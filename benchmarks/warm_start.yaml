# The points of benchmarks/warm_start.py: the thesis's space, with up to 50 epochs and batches of
# up to 1,024, on a cut of Diabetes-130.
results_dir: results/benchmarks/warm_start
run: [width, depth, layer_norm, activation, noise_multiplier, clipping_bound]
epsilons: [2]

defaults:
  epochs: &epochs {low: 1, high: 50}
  batch_size: &batch {low: 32, high: 1024}

experiments:
  width: {values: [9, 81, 243]}
  depth: {values: [1, 3], settings: {width: 81}}
  layer_norm: {values: [81]}
  activation: {values: [tanh], settings: {learning_rate: {low: 0.0009, high: 0.011}}}
  noise_multiplier: {values: [1, 4], settings: &short {epochs: *epochs, batch_size: *batch}}
  clipping_bound: {values: [0.1], settings: *short}
