from itertools import chain

for figure_name, figure in PROJECT.figures.items():

    rule:
        name:
            f"figure_{figure_name}"
        input:
            tables=PROJECT.paths(chain(*figure.files(PROJECT.settings).values())),
            request=lambda _, name=figure_name: PLAN.figure_request(name),
        output:
            png=report(RESULTS / f"figures/{figure_name}.png", category="Figures"),
            pdf=RESULTS / f"figures/{figure_name}.pdf",
            numbers=RESULTS / f"figures/{figure_name}.csv",
        log:
            RESULTS / f"logs/figures/{figure_name}.log",
        localrule: True
        conda:
            ENV
        params:
            **WHERE,
            figure=figure_name,
        script:
            "../scripts/figure.py"


rule figures:
    input:
        rules.tables.input,
        [getattr(rules, f"figure_{name}").output for name in PROJECT.figures_to_draw],


rule report_page:
    input:
        tables=[PROJECT.paths(group.files()) for group in PROJECT.groups_to_write],
        figures=PROJECT.paths(f"figures/{name}.png" for name in PROJECT.figures_to_draw),
        request=lambda _: PLAN.report_request(),
    output:
        page=RESULTS / "report.html",
    log:
        RESULTS / "logs/report.log",
    localrule: True
    conda:
        ENV
    params:
        **WHERE,
    script:
        "../scripts/report.py"


rule report:
    input:
        rules.figures.input,
        rules.report_page.output,
