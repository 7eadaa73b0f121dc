# The reward search of Priyanshu et al. on MNIST, with an MLP. For Fashion-MNIST, set data_dir to
# a folder with its four files.
source: mnist
data_dir: null
results_dir: results/mnist
run: [reward_search]

reward_search:
  repeats: 10
  settings:
    noise_multiplier: {points: 19}
    learning_rate: {points: 19}
    epochs: 2
    batch_size: 256
    feature_limit: null
