# These rules list no data among their inputs: an id already stands for the data's content, so
# rebuilding identical features starts no job. Their outputs are markers. Journals and results
# stay undeclared, because Snakemake deletes the outputs of a job that fails.
from mimicdp.config.analyses import ANALYSES


rule study:
    output:
        marker=RESULTS / "studies/{id,s[0-9a-f]+}/n{trials,[0-9]+}.json",
    log:
        RESULTS / "logs/studies/{id}-n{trials}.log",
    conda:
        ENV
    params:
        **WHERE,
        task=lambda wildcards: PLAN.study(wildcards.id, int(wildcards.trials)),
    script:
        "../scripts/study.py"


# Short studies share a process, and with studies_per_gpu long ones share a GPU. Snakemake's own
# groups would start a process for each member, and its Slurm plugin runs them one at a time.
rule study_bundle:
    output:
        marker=touch(PROJECT.internal / "bundles/{name}"),
    log:
        RESULTS / "logs/studies/bundle-{name}.log",
    conda:
        ENV
    threads: PROJECT.settings.studies_per_gpu
    resources:
        cpus_per_task=PROJECT.settings.studies_per_gpu,
    params:
        **WHERE,
        tasks=lambda wildcards: PLAN.bundle(wildcards.name),
        workers=PROJECT.settings.studies_per_gpu,
    script:
        "../scripts/study_bundle.py"


# A cluster's profile gives the rule `analysis` a GPU. One that needs none has a rule of its own.
ANALYSIS_RULES = {
    "analysis": "|".join(name for name, each in ANALYSES.items() if each.on_device),
    **{name: name for name, each in ANALYSES.items() if not each.on_device},
}
for rule_name, analyses in ANALYSIS_RULES.items():

    rule:
        name:
            rule_name
        input:
            studies=lambda wildcards: ancient(PLAN.analysis_inputs(wildcards.id)),
        output:
            marker=touch(RESULTS / "analyses/{id}/done"),
        log:
            RESULTS / "logs/analyses/{id}.log",
        wildcard_constraints:
            id=f"({analyses})-[0-9a-f]+",
        conda:
            ENV
        params:
            **WHERE,
            task=lambda wildcards: PLAN.analysis(wildcards.id),
        script:
            "../scripts/analysis.py"


rule studies:
    input:
        rules.features.input,
        lambda _: PLAN.finished(PROJECT.settings.run),
