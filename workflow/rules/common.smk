from pathlib import Path

from mimicdp import WORKFLOW
from mimicdp.config.loading import MAIN_CONFIG
from mimicdp.workflow.planner import Planner, refusing
from mimicdp.workflow.project import Project

with refusing():
    PROJECT = Project(
        Path(workflow.basedir) / MAIN_CONFIG,
        workflow.config_settings.configfiles,
        config,
    )
    PLAN = Planner(PROJECT, workflow, checkpoints)

RESULTS = PROJECT.results
# What most scripts are told. As a function, a path is not searched for wildcards.
WHERE = {"results": lambda _: RESULTS, "device": PROJECT.settings.device}
# Only for `snakemake --lint`, which wants an environment on every rule.
ENV = str(WORKFLOW.parents[1] / "envs/environment.yaml")


onsuccess:
    PLAN.conclude()
