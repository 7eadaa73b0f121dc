from mimicdp.config.identity import digest
from mimicdp.workflow.project import DATA_FILES

INCOMING = PROJECT.internal / "incoming" / digest(PROJECT.data_request)


rule download:
    output:
        file=PROJECT.settings.downloads_dir / "{collection,[^/]+}/{name,.+}",
    log:
        RESULTS / "logs/download/{collection}/{name}.log",
    localrule: True
    conda:
        ENV
    params:
        download=lambda _, output: PROJECT.downloads[output.file],
    script:
        "../scripts/download.py"


# Snakemake deletes a job's outputs before it starts. Building beside the earlier features, and
# replacing them in a second job, keeps them whole when the new input turns out to be broken.
# The folder is named after the request, so that a leftover cannot pass for another config's.
rule extract:
    input:
        downloads=lambda _: ancient(PLAN.raw_inputs()),
        request=lambda _: ancient(PLAN.data_request()),
    output:
        files=[temp(INCOMING / name) for name in DATA_FILES],
    log:
        RESULTS / "logs/extract.log",
    conda:
        ENV
    threads: 8
    resources:
        mem_mb=6000,
        cpus_per_task=8,  # on a cluster, `threads` is capped by the login node's cores
    script:
        "../scripts/extract.py"


checkpoint dataset:
    input:
        files=rules.extract.output.files,
        request=lambda _: PLAN.data_request(),
    output:
        files=[RESULTS / "data" / name for name in DATA_FILES],
    log:
        RESULTS / "logs/dataset.log",
    localrule: True
    conda:
        ENV
    params:
        **WHERE,
    script:
        "../scripts/dataset.py"


rule features:
    input:
        rules.dataset.output,
