"""Tables, figures and a report from the studies finished so far.

It runs outside Snakemake and writes to a folder of its own, so a running workflow is not disturbed.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import torch

from mimicdp.commands.options import add_config_flags, read_settings
from mimicdp.core.errors import InputError
from mimicdp.evaluation.catalogue import groups_to_write
from mimicdp.evaluation.config_warnings import config_warnings
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.tables import write_tables
from mimicdp.report.figures.catalogue import figures_to_draw
from mimicdp.report.figures.drawing import write_figure
from mimicdp.report.figures.tables import Tables
from mimicdp.report.page import write_report
from mimicdp.workflow.ownership import OwnedFiles, migrate, staging


def add_arguments(parser: ArgumentParser) -> None:
    add_config_flags(parser)


def run(arguments: Namespace) -> str:
    settings = read_settings(arguments)
    results, out = Results(settings, partial=True), settings.results_dir / "partial"
    if not (settings.results_dir / "data" / "dataset.json").exists() or not results.points:
        raise InputError(f"No study of this config has finished in {settings.results_dir} yet.")
    torch.set_num_threads(1)
    with staging(out) as stage:
        _write_all(results, stage)
        with OwnedFiles.locked(out) as ledger:
            staged = (path.relative_to(stage).as_posix() for path in stage.rglob("*"))
            warnings = migrate(ledger, staged)
            ledger.remove(ledger.names - ledger.publish(stage))
    return "\n".join([*warnings, f"{results.overview.label}: wrote {out / 'report.html'}"])


def _write_all(results: Results, out: Path) -> None:
    settings = results.settings
    for group in groups_to_write(settings):
        part = Results(settings.model_copy(update={"run": group.reads(settings)}), partial=True)
        part.overview = results.overview
        write_tables(group, part, out)
    for name, figure in figures_to_draw(settings).items():
        write_figure(name, Tables(out, figure.files(settings), results.overview), settings.plot)
    write_report(out, settings, config_warnings(settings, results.data))
