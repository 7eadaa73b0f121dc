# Snakemake reads this on every run, also beside another profile. Flags override it.
cores: all
rerun-incomplete: true
keep-going: true  # a failed study holds back only what depends on it
# Settings reach the rules through file names and small input files. With the `code` and `params`
# triggers, every reinstall would submit every study again.
rerun-triggers: [input, mtime]
scheduler: greedy  # jobs are alike, so solving a linear program for each would gain nothing
