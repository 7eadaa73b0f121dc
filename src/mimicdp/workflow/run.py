"""All that happens between reading the rules and planning the jobs."""

import os
from pathlib import Path

from mimicdp.config.description import UNBUILT
from mimicdp.core.errors import InputError
from mimicdp.evaluation.config_warnings import config_warnings
from mimicdp.workflow import preloading
from mimicdp.workflow.patches import Invocation, SlurmWatch, guard_removals, keep_slurm_conf
from mimicdp.workflow.project import Project
from mimicdp.workflow.results_folder import ResultsFolder
from mimicdp.workflow.terminal import Terminal, refusing


@refusing()
def prepare_run(project: Project, invocation: Invocation, terminal: Terminal) -> None:
    """Check the results folder. Unless it is a dry run, take it and get ready to start jobs."""
    # A cluster's job inherits the address, but must stay in its own allocation.
    os.environ.pop(preloading.ADDRESS, None)
    folder = ResultsFolder(project.settings, invocation.products)
    if not invocation.is_main:
        # The main process has cleared the way. If it is gone, the files may be a newer run's.
        guard_removals(lambda path: not folder.protects(path))
        keep_slurm_conf(Path(".snakemake/mimicdp"))
        return
    guard_removals(folder.may_remove)
    if not invocation.schedules_jobs:
        return
    folder.check()
    terminal.warn(config_warnings(project.settings, UNBUILT))
    if invocation.is_dry_run:
        return
    terminal.warn(folder.take())
    SlurmWatch().install()
    invocation.shorten_output()
    if not invocation.deploys_software:
        preloading.start_preloader()


def refuse_repeated_flags(arguments: list[str]) -> None:
    """Snakemake would silently use the last --config or --configfile, and drop the others."""
    flags = [_long_flag(argument) for argument in arguments]
    for flag, example in (("--configfile", "A.yaml B.yaml"), ("--config", "trials=5 seeds=2")):
        if flags.count(flag) > 1:
            raise InputError(
                f"{flag} is given more than once, and Snakemake would use only the last. "
                f"Give it once, with all its values: {flag} {example}"
            )


def _long_flag(argument: str) -> str:
    if argument.startswith("--configf"):  # also --configfiles, and any abbreviation
        return "--configfile"
    return "--config" if argument.startswith("-C") else argument.partition("=")[0]
