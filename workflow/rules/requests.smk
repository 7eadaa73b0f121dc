# A stage's settings and code, in a file named after them: a new name makes the stage run.


rule record_request:
    output:
        RESULTS / ".requests/{stage,tables|figures|report}-{digest}.json",
    log:
        RESULTS / "logs/requests/{stage}-{digest}.log",
    localrule: True
    conda:
        ENV
    params:
        **JOB,
        request=lambda wildcards: as_json(PROJECT.requests[wildcards.stage]),
    shell:
        "{params.job} record {log:q} {output:q} {params.request:q}"
