from mimicdp.figures.catalogue import FORMATS, all_figures

FIGURE_FILES = [
    RESULTS / f"figures/{name}.{kind}" for name in PROJECT.figures for kind in FORMATS
]


for figure in all_figures(PROJECT.settings):

    rule:
        name:
            f"figure_{figure}"
        input:
            *TABLE_FILES.values(),
            request=PROJECT.stamp("figures"),
        output:
            report(RESULTS / f"figures/{figure}.png", category="Figures"),
            RESULTS / f"figures/{figure}.pdf",
            RESULTS / f"figures/{figure}.csv",
        log:
            RESULTS / f"logs/figures/{figure}.log",
        localrule: True
        conda:
            ENV
        params:
            **JOB,
            figure=figure,
        shell:
            "{params.job} figure {log:q} {params.figure} {input.request:q} {params.results:q}"


rule figures:
    input:
        rules.tables.input,
        PROJECT.stamp("figures"),
        FIGURE_FILES,


rule report_page:
    input:
        *TABLE_FILES.values(),
        FIGURE_FILES,
        request=PROJECT.stamp("report"),
    output:
        RESULTS / "report.html",
    log:
        RESULTS / "logs/report.log",
    localrule: True
    conda:
        ENV
    params:
        **JOB,
    shell:
        "{params.job} report {log:q} {input.request:q} {params.results:q}"
