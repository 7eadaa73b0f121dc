# For the projects that release 1's `mimicdp init` wrote. Their Snakefile includes this file and
# the five others by name, and its `all` lists rules.figures.input, rules.report_page.output and
# PROJECT.stamp("report").
PROJECT.stamp = lambda stage: str(RESULTS / "report.html")

# Their Slurm profile asks for a GPU for `study`, and knows nothing of these later rules.
RESOURCES = workflow.resource_settings._parsed_overwrite_resources
for rule_name in ("pilot", "check") if "study" in RESOURCES else ():
    RESOURCES.setdefault(rule_name, RESOURCES["study"])
