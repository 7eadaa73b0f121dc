"""Tables, figures and a report from the studies finished so far.

It runs outside Snakemake and writes to a folder of its own, so a running workflow is not disturbed.
"""

import shutil

import torch

from mimicdp.config.settings import Settings
from mimicdp.errors import InputError
from mimicdp.evaluation.catalogue import TABLES
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.tables import write_tables
from mimicdp.figures.catalogue import figures_to_draw
from mimicdp.figures.drawing import write_figure
from mimicdp.report.page import write_report


def partial(settings: Settings) -> str:
    results, out = Results(settings, partial=True), settings.results_dir / "partial"
    if not (settings.results_dir / "data" / "dataset.json").exists() or not results.points:
        raise InputError(f"No study of this config has finished in {settings.results_dir} yet.")
    torch.set_num_threads(1)
    for stale in ("figures", "predictions"):
        shutil.rmtree(out / stale, ignore_errors=True)
    for group in TABLES:
        write_tables(group, results, out)
    figures = figures_to_draw(settings)
    for name in figures:
        write_figure(name, out, settings.plot)
    write_report(out, figures, settings.model_dump(mode="json"))
    return f"{results.label}: wrote {out / 'report.html'}"
