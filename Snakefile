# The rules are part of the package, and upgrade with it. Settings are in config/config.yaml.
from mimicdp import WORKFLOW


include: WORKFLOW


rule all:
    default_target: True
    input:
        rules.report.input,
