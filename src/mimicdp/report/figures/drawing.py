"""A figure's name -> its PNG, its PDF and the CSV of its numbers."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import matplotlib.style
import pandas as pd

from mimicdp.config.settings import Plot
from mimicdp.core.files import atomic
from mimicdp.evaluation.formats import write_csv
from mimicdp.report.figures import scores
from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.catalogue import FIGURES
from mimicdp.report.figures.style import theme
from mimicdp.report.figures.tables import NothingToDraw, Tables


def styled(plot: Plot) -> AbstractContextManager:
    """The user's own matplotlib settings have no say, so that figures match across machines."""
    return matplotlib.style.context(["default", theme(plot.font_size)])


def _painter(name: str, tables: Tables) -> Callable[[Tables, Canvas], pd.DataFrame]:
    """An experiment gets the general figure if it has no other, or has variants to tell apart."""
    figure = FIGURES.get(name)
    if name in tables.info.factors:
        is_its_own = figure and name in figure.drawn_when
        if not is_its_own or tables.points(name).variant.any():
            figure = None
    if figure and figure.draw:
        return resolve_name(f"mimicdp.report.figures.{figure.draw}")
    return partial(scores.score_by_value, experiment=name)


def draw(name: str, tables: Tables, plot: Plot) -> tuple[Canvas, pd.DataFrame]:
    """Call this, and save the figure, within `styled`."""
    canvas = Canvas(plot)
    try:
        numbers = _painter(name, tables)(tables, canvas)
    except NothingToDraw as reason:
        canvas, numbers = Canvas(plot), pd.DataFrame()
        canvas.sentence(str(reason))
    canvas.finish(tables.info.label, synthetic=tables.info.data.synthetic)
    return canvas, numbers.assign(dataset=tables.info.label)


def write_figure(name: str, tables: Tables, plot: Plot, out: Path | None = None) -> None:
    out = (out or tables.folder) / "figures"
    with styled(plot):
        canvas, numbers = draw(name, tables, plot)
        for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with atomic(out / f"{name}.{kind}") as scratch:
                canvas.figure.savefig(scratch, format=kind, dpi=plot.dpi, metadata=metadata)
    write_csv(out / f"{name}.csv", numbers)
