# Snakemake reads this on every run, also beside another profile. Flags override it.
cores: all
rerun-incomplete: true
# File names already carry the settings and the code that matter; an upgrade's rewording of a
# rule must not resubmit every study.
rerun-triggers: [input, mtime]
scheduler: greedy  # jobs are alike, so solving a linear program for each would gain nothing
