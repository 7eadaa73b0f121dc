for rule_name, group in PROJECT.table_groups.items():

    rule:
        name:
            rule_name
        input:
            studies=lambda _, group=group: PLAN.finished(group.reads(PROJECT.settings)),
            request=lambda _, name=rule_name: PLAN.table_request(name),
        output:
            [
                report(path, category="Tables") if is_shown else path
                for path in PROJECT.paths(group.files())
                for is_shown in [group.folder == "tables" and path.endswith(".csv")]
            ],
        log:
            RESULTS / f"logs/tables/{rule_name}.log",
        # An experiment's own tables go first, since they cache what the other jobs read.
        priority: int(group.folder != "tables")
        localrule: not group.heavy
        conda:
            ENV
        params:
            **WHERE,
            module=group.build.partition(":")[0],
        script:
            "../scripts/tables.py"


rule tables:
    input:
        rules.studies.input,
        [PROJECT.paths(group.files()) for group in PROJECT.groups_to_write],
