from mimicdp.project import DATA_FILES

DOWNLOADS = PROJECT.settings.downloads_dir


rule download:
    output:
        DOWNLOADS / "{collection,[^/]+}/{name,[^/]+}",
    log:
        RESULTS / "logs/download/{collection}/{name}.log",
    localrule: True
    conda:
        ENV
    params:
        **JOB,
        url=lambda _, output: PROJECT.downloads[output[0]].url,
        checksum=lambda _, output: PROJECT.downloads[output[0]].checksum,
    shell:
        "{params.job} download {log:q} {output:q} {params.url:q} {params.checksum:q}"


# Snakemake deletes a job's outputs before it starts. Building beside the earlier features, and
# replacing them in a second job, keeps them whole when the new input turns out to be broken.
rule extract:
    input:
        lambda _: ancient(PROJECT.raw_inputs()),
    output:
        temp(directory(RESULTS / "data/incoming")),
    log:
        RESULTS / "logs/extract.log",
    conda:
        ENV
    threads: 8
    resources:
        mem_mb=6000,
    params:
        **JOB,
        request=lambda _: as_json(PROJECT.requests["data"]),
    shell:
        "{params.job} extract {log:q} {params.request:q} {output:q} {threads} {resources.mem_mb}"


checkpoint dataset:
    input:
        rules.extract.output,
    output:
        stamp=PROJECT.stamp("data"),
        files=[RESULTS / "data" / name for name in DATA_FILES],
    log:
        RESULTS / "logs/dataset.log",
    localrule: True
    conda:
        ENV
    params:
        **JOB,
        request=lambda _: as_json(PROJECT.requests["data"]),
    shell:
        "{params.job} publish {log:q} {input:q} {output.stamp:q} {params.request:q}"


rule features:
    input:
        rules.dataset.output,
