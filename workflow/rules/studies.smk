# These rules list no data among their inputs: an id already stands for the data's content, so
# rebuilding identical features starts no job. Their outputs are markers. Journals and results
# stay undeclared, because Snakemake deletes the outputs of a job that fails.

SHARING = PROJECT.settings.studies_per_gpu


rule study:
    input:
        lambda wildcards: ancient(work().bundle_of(wildcards.id, wildcards.trials)),
    output:
        RESULTS / "studies/{id,s[0-9a-f]+}/n{trials,[0-9]+}.json",
    log:
        RESULTS / "logs/studies/{id}-n{trials}.log",
    localrule: SHARING > 1  # the bundle has trained it, so only its marker is left to write
    conda:
        ENV
    params:
        **JOB,
        request=lambda wildcards: work().request(wildcards.id),
    shell:
        "{params.job} study {log:q} {params.request:q} {output:q} {params.results:q} {params.device}"


# Snakemake's own job groups would do, but its Slurm plugin runs their members one at a time.
rule study_bundle:
    output:
        RESULTS / ".bundles/{name}",
    log:
        RESULTS / "logs/bundles/{name}.log",
    conda:
        ENV
    threads: SHARING
    resources:
        cpus_per_task=SHARING,
    params:
        **JOB,
        request=lambda wildcards: work().bundle_request(wildcards.name),
    shell:
        "{params.job} bundle {log:q} {params.request:q} {output:q} {params.results:q} {params.device}"


rule analysis:
    input:
        lambda wildcards: ancient(work().analysis_inputs(wildcards.id)),
    output:
        RESULTS / "analyses/{id,(audit|gradient_norms|split_stability)-[0-9a-f]+}/done",
    log:
        RESULTS / "logs/analyses/{id}.log",
    conda:
        ENV
    params:
        **JOB,
        request=lambda wildcards: work().request(wildcards.id),
    shell:
        "{params.job} analysis {log:q} {params.request:q} {output:q} {params.results:q} {params.device}"


rule logistic_regression:
    output:
        RESULTS / "analyses/{id,logistic_regression-[0-9a-f]+}/done",
    log:
        RESULTS / "logs/analyses/{id}.log",
    conda:
        ENV
    params:
        **JOB,
        request=lambda wildcards: work().request(wildcards.id),
    shell:
        "{params.job} analysis {log:q} {params.request:q} {output:q} {params.results:q}"


rule studies:
    input:
        rules.features.input,
        lambda _: work().study_markers + work().analysis_markers,
