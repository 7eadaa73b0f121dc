# The reward search on CIFAR-10, with a small convolutional network through Opacus. The budget
# suits two cores; with a GPU, raise trials to 100, generation to 10 and points to 28.
source: cifar10
data_dir: null
results_dir: results/cifar10
run: [reward_search]

reward_search:
  repeats: 5
  trials: 25
  generation: 5
  settings:
    model: cnn
    width: 32
    noise_multiplier: {points: 9}
    learning_rate: {points: 9}
    epochs: 2
    batch_size: 64
    feature_limit: null
