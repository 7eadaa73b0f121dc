import sys
from pathlib import Path

from mimicdp import WORKFLOW
from mimicdp.config.loading import MAIN_CONFIG
from mimicdp.workflow.patches import Invocation
from mimicdp.workflow.planner import Planner
from mimicdp.workflow.project import Project
from mimicdp.workflow.run import prepare_run, refuse_repeated_flags
from mimicdp.workflow.terminal import Terminal, refusing

INVOCATION = Invocation(workflow)
TERMINAL = Terminal(silent=not INVOCATION.is_main)
with refusing():
    if INVOCATION.is_main:
        refuse_repeated_flags(sys.argv[1:])
    PROJECT = Project(
        Path(workflow.basedir) / MAIN_CONFIG, INVOCATION.config_files, config
    )
    PLAN = Planner(PROJECT, INVOCATION, TERMINAL, lambda: checkpoints.dataset.get())
INVOCATION.before_planning(lambda: prepare_run(PROJECT, INVOCATION, TERMINAL))

RESULTS = PROJECT.results
# What most scripts are told. As a function, a path is not searched for wildcards.
WHERE = {"results": lambda _: RESULTS, "device": PROJECT.settings.device}
# Only for `snakemake --lint`, which wants an environment on every rule.
ENV = str(WORKFLOW.parents[1] / "envs/environment.yaml")


onsuccess:
    PLAN.conclude()
