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
DEVICE = PROJECT.settings.device
JOB = f"{shlex.quote(sys.executable)} -m mimicdp.jobs"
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


rule record_request:
    output:
        RESULTS / ".requests/{stage,tables|figures|report}-{digest}.json",
    log:
        RESULTS / "logs/requests/{stage}-{digest}.log",
    localrule: True
    conda:
        ENV
    params:
        request=lambda wildcards: as_json(PROJECT.requests[wildcards.stage]),
    shell:
        "{JOB} record {log:q} {output:q} {params.request:q}"
