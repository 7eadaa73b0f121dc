# The whole workflow. A project's Snakefile includes this file as mimicdp.WORKFLOW.
from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/studies.smk"
include: "rules/tables.smk"
include: "rules/figures.smk"
