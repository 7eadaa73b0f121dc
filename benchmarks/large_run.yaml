# The full config's studies, on a synthetic hospital of MIMIC-III's size. The analyses are trained
# for real but not timed, so they are cut short.
source: synthetic
synthetic: {patients: 38000}
results_dir: results/benchmarks/large_run

logistic_regression: {penalty: l2, solver: lbfgs, C: [1e-5], feature_limit: 3}
split_stability: {splits: 2}
gradient_norms: {settings: {epochs: 1}}
audit: {settings: {epochs: 1}}
