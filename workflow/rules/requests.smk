# For the projects that release 1's `mimicdp init` wrote. Their Snakefile includes this file and
# the five others by name, and its `all` lists rules.figures.input, rules.report_page.output and
# PROJECT.stamp("report").
PROJECT.stamp = lambda stage: str(RESULTS / "report.html")
