# These rules list no data among their inputs: an id already stands for the data's content, so
# rebuilding identical features starts no job. Their outputs are markers, which the script writes
# last. Journals and results stay undeclared, because Snakemake deletes a job's outputs before it
# starts.
from mimicdp.config.analyses import ANALYSES


# A user's own model is refused here if its rows can influence each other.
rule model_check:
    output:
        marker=PROJECT.internal / "checked/{name}",
    log:
        RESULTS / "logs/model_check/{name}.log",
    conda:
        ENV
    params:
        **WHERE,
        study=lambda wildcards: PLAN.study_to_check(wildcards.name),
    script:
        "../scripts/model_check.py"


# With warm_start, a pilot supplies the first candidates of the studies at its epsilon.
STUDY_MARKERS = {"pilot": "pilot[0-9]+", "study": "(final[0-9]+-)?n[0-9]+(-n[0-9]+)*"}
for rule_name, marker in STUDY_MARKERS.items():

    rule:
        name:
            rule_name
        input:
            before=lambda wildcards: ancient(PLAN.before(PLAN.studies(**wildcards))),
        output:
            marker=RESULTS / "studies/{id}/{marker}.json",
        log:
            RESULTS / "logs/studies/{id}-{marker}.log",
        wildcard_constraints:
            id="s[0-9a-f]+",
            marker=marker,
        conda:
            ENV
        params:
            **WHERE,
            tasks=lambda wildcards: PLAN.studies(**wildcards),
            workers=1,
        script:
            "../scripts/study.py"


# Short studies share a process, and with studies_per_gpu long ones share a GPU. Snakemake's own
# groups would start a process for each member, and its Slurm plugin runs them one at a time.
rule study_bundle:
    input:
        before=lambda wildcards: ancient(PLAN.before(PLAN.bundle(wildcards.name))),
    output:
        marker=PROJECT.internal / "bundles/{name}",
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
        "../scripts/study.py"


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
            marker=RESULTS / "analyses/{id}/done",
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


# `mimicdp check --profile NAME` runs this, on the kind of node that the studies will get.
rule check:
    log:
        job=RESULTS / "logs/check.log",
        findings=RESULTS / "logs/check.txt",
    conda:
        ENV
    params:
        settings=lambda _: PROJECT.settings,
    script:
        "../scripts/check.py"
