import shlex
import sys
from pathlib import Path

from mimicdp.config.loading import MAIN_CONFIG
from mimicdp.errors import InputError
from mimicdp.project import TEMPLATE, Project, as_json

try:
    PROJECT = Project(
        Path(workflow.basedir) / MAIN_CONFIG,
        workflow.config_settings.configfiles,
        config,
    )
except InputError as error:
    raise WorkflowError(str(error)) from None

RESULTS = PROJECT.results
# What every rule's command needs. As functions, paths are not searched for wildcards.
JOB = {
    "job": lambda _: f"{shlex.quote(sys.executable)} -m mimicdp.jobs",
    "results": lambda _: RESULTS,
    "device": PROJECT.settings.device,
}
ENV = str(TEMPLATE / "envs/environment.yaml")

if workflow.is_main_process:
    logger.info(PROJECT.summary())


def work():
    """Study ids depend on the features' content, so they are known once those are built."""
    if workflow.dryrun and PROJECT.is_new:
        return PROJECT.unbuilt
    if not workflow.remote_exec:
        checkpoints.dataset.get()
    return PROJECT.work()
