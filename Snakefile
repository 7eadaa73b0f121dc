from snakemake.utils import min_version

min_version("9.20")

from mimicdp.project import RULES


include: RULES / "common.smk"
include: RULES / "requests.smk"
include: RULES / "data.smk"
include: RULES / "studies.smk"
include: RULES / "tables.smk"
include: RULES / "figures.smk"


rule all:
    default_target: True
    input:
        rules.figures.input,
        rules.report_page.output,
        PROJECT.stamp("report"),
