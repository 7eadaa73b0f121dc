from mimicdp.evaluation.catalogue import TABLES, table_files

TABLE_FILES = {
    group: [RESULTS / "tables" / name for name in table_files(group)]
    for group in TABLES
}


for group, files in TABLE_FILES.items():

    rule:
        name:
            f"{group}_tables"
        input:
            rules.studies.input,
            request=PROJECT.stamp("tables"),
        output:
            [report(path, category="Tables") for path in files if path.suffix == ".csv"],
            [path for path in files if path.suffix != ".csv"],
            [directory(RESULTS / "predictions")] if group == "score" else [],
        log:
            RESULTS / f"logs/tables/{group}.log",
        localrule: group not in ("score", "tuning")
        conda:
            ENV
        params:
            **JOB,
            group=group,
        shell:
            "{params.job} tables {log:q} {params.group} {input.request:q}"


rule tables:
    input:
        rules.studies.input,
        PROJECT.stamp("tables"),
        *TABLE_FILES.values(),
