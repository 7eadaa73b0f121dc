# The whole thesis on MIMIC-III, at its full budget. docs/configuration.md lists every key.
# Edit freely: only the studies that an edit touches are trained. `snakemake -n` shows which,
# and `mimicdp estimate` what they cost. presets/thesis-fast.yaml asks the same for much less.

source: mimic3          # or mimic4, table (your own file), and others in docs/data.md
task: phenotyping       # or mortality
data_dir: null          # the folder with ADMISSIONS.csv.gz, CHARTEVENTS.csv.gz, ...
resources_dir: null     # the benchmark's four resource files; downloaded if unset
results_dir: results/thesis

epsilons: [1, 2, 4, 9]
delta: 1e-5             # keep it below 1 / the number of training stays
privacy_unit: stay      # `patient` trains on one stay of each, so epsilon holds per patient
patient_rows: first     # with privacy_unit: patient; `all` clips each patient's rows together
seeds: [0, 1, 2]        # a trial's score is the mean over these
trials: null            # if set, overrides every experiment's count
device: auto            # auto, cpu or cuda
studies_per_gpu: 1      # on Slurm, up to 8 studies can share a job and its GPU
select_on: validation   # `test` is the thesis's practice, and flatters every score
sampler: tpe            # or gaussian_process, evolutionary, reinforcement, random
pruning: false          # true stops trials that are clearly behind, for about half the compute
warm_start: false       # true lets one pilot per epsilon guide each study, so that few trials do
check_edges: false      # true uses every fifth trial to test whether a range is too narrow
final_seeds: 0          # train what a search chose on this many fresh seeds, and report those
repeats: 1              # independent searches per point; 2 or more measure the search's luck

run:
  # The thesis's ten experiments
  - noise_multiplier
  - clipping_bound
  - batch_size
  - runtime
  - depth
  - width
  - activation
  - group_norm
  - layer_norm
  - non_private
  # Its further results
  - logistic_regression
  - lstm
  - split_stability
  - gradient_norms
  # Beyond the thesis
  - schedule_transfer             # the evidence for its second claim
  - adaptive_clipping
  - accountant
  - private_tuning
  - recipe
  - ablation
  - audit
  - reward_search

# Your own test predictions, to stand beside ours: {channel_lstm: path/to/predictions.csv}
predictions: {}

# The settings of every training. One value is fixed; {low, high} or {choices} is searched.
defaults:
  noise_multiplier: {low: 0.5, high: 5}
  clipping_bound: {low: 0.2, high: 2}
  learning_rate: {low: 0.0009, high: 0.011}
  weight_decay: {low: 0.0009, high: 0.0011}
  epochs: {low: 1, high: 200}
  batch_size: {low: 32, high: 2048}
  depth: 2
  width: 81
  activation: relu

# One study per (epsilon, value): the factor is held at the value, and the rest is searched.
experiments:
  noise_multiplier:
    factor: noise_multiplier
    values: [1, 1.5, 2, 2.5, 3, 4, 5]
    trials: 400
    settings: &longer
      epochs: {low: 1, high: 300}
      batch_size: {low: 32, high: 3072}
  clipping_bound:
    factor: clipping_bound
    values: [0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1, 1.2, 1.5, 2, 5, 10]
    trials: 400
    settings: *longer
  batch_size:
    factor: batch_size
    values: [32, 64, 128, 256, 512, 1024, 2048, 3000, full]
    trials: 400
  runtime:
    factor: max_seconds
    values: [0.25, 0.5, 1, 2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100]
    trials: 400
  depth:
    factor: depth
    values: [1, 2, 3, 4, 6, 8, 10]
    trials: 500
    settings:
      width: {low: 4, high: 300}    # each hidden layer on its own
      batch_size: {low: 32, high: 1024}
  width:
    factor: width
    values: &widths [9, 27, 81, 120, 243, 369, 714]
    trials: 500
  activation:
    factor: activation
    values: [relu, tanh, tempered_sigmoid]
    trials: 800
    settings:
      learning_rate: {low: 1e-5, high: 0.009}
      sigmoid_scale: {low: -1, high: 5}
      sigmoid_temperature: {low: 0.01, high: 8}
      sigmoid_offset: {low: -1, high: 4}
  group_norm:
    factor: normalization
    values: [none, 1, 2, 4, 8, 12, 20, 30, 60, 120]
    trials: 600
    settings: {width: 120}
  layer_norm:
    factor: width
    values: *widths
    trials: 500
    settings: {normalization: layer}
  non_private:
    private: false
    factor: width
    values: *widths
    variants:
      - {name: none}
      - {name: layer, normalization: layer}
      - {name: batch, normalization: batch}
    trials: 400
    settings:
      learning_rate: {low: 1e-5, high: 0.01}
      weight_decay: {low: 1e-5, high: 0.01}

  lstm:                             # nothing is searched, so it is a single trial
    private: false
    factor: model
    values: [lstm]
    settings: {width: 256, dropout: 0.3, epochs: 20, batch_size: 32, learning_rate: 0.001,
               weight_decay: 0, feature_limit: 5}

  adaptive_clipping:
    values:
      - {name: tuned}
      - {name: adaptive, clipping: adaptive, clipping_bound: 1, clipping_quantile: 0.5}
    trials: 400
  accountant:
    factor: accountant
    values: [rdp, prv]
    trials: 400
  private_tuning:                   # a search whose whole cost has a small bound
    sampler: private_random
    values: [{name: private_random}]
    trials: 50                      # the mean of a secret, random number
    seeds: [0]
    settings: {noise_multiplier: calibrated, epochs: 30, batch_size: 1024}
  recipe:
    values:
      - {name: thesis}
      - &improved
        name: improved
        feature_limit: 3
        normalization: layer
        noise_multiplier: calibrated
        accountant: prv
        averaging: 0.15
    trials: 400
  ablation:                         # the improved recipe, less one part at a time
    values:
      - *improved
      - {<<: *improved, name: no_feature_limit, feature_limit: null}
      - {<<: *improved, name: no_layer_norm, normalization: none}
      - {name: no_calibration, feature_limit: 3, normalization: layer, accountant: prv,
         averaging: 0.15}
      - {<<: *improved, name: no_prv, accountant: rdp}
      - {<<: *improved, name: no_averaging, averaging: 0}
    trials: 400

logistic_regression:
  penalty: l1
  C: [0.1]                          # with several, the best on validation is used

split_stability:
  splits: 10

gradient_norms:
  epsilon: 9
  clipping_bounds: [0.001, 1, 10]
  settings: {noise_multiplier: calibrated, epochs: 50, batch_size: 512, learning_rate: 0.003,
             weight_decay: 0.001, sigmoid_scale: 1.58, sigmoid_temperature: 3, sigmoid_offset: 0.71}

audit:                              # small steps keep the canaries' gradients at the bound
  canaries: 1000
  settings: {noise_multiplier: calibrated, epochs: 20, batch_size: 1024, clipping_bound: 0.5,
             optimizer: sgd, learning_rate: 0.01}

reward_search:
  strategies: [grid, random, bayesian, evolutionary, reinforcement]
  repeats: 5
  trials: 100
  generation: 10
  reward: {utility_weight: 0.67, privacy_weight: 0.33, temperature: 2}
  settings:
    # `points` makes a lattice, so that strategies share trainings. 28 holds the 10 x 10 grid.
    noise_multiplier: {low: 0.5, high: 3, points: 28}
    learning_rate: {low: 0.001, high: 0.1, points: 28}
    optimizer: sgd
    clipping_bound: 1
    weight_decay: 0
    epochs: 5
    batch_size: 128
    feature_limit: 5                # or one stay's outlier can outweigh the whole validation loss

bootstrap: 10000
plot: {dpi: 200, font_size: 8}
