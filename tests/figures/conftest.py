from dataclasses import dataclass

import pandas as pd
import pytest
from figures.constructed import Constructed, tables_for
from matplotlib.text import Text

from mimicdp.config.settings import Plot
from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.drawing import draw, styled


@dataclass
class Drawn:
    canvas: Canvas
    numbers: pd.DataFrame

    @property
    def axes(self):
        return self.canvas.figure.axes

    @property
    def legend(self):
        return [text.get_text() for each in self.canvas.figure.legends for text in each.get_texts()]

    @property
    def text(self):
        texts = (each.get_text() for each in self.canvas.figure.findobj(Text))
        return " ".join(" ".join(texts).split())

    def marked(self, marker, panel=0):
        """The lines of a panel that have this marker and at least one point."""
        lines = self.axes[panel].lines
        return [line for line in lines if line.get_marker() == marker and len(line.get_xdata())]


@pytest.fixture(scope="session")
def usual(tmp_path_factory):
    return Constructed().write(tmp_path_factory.mktemp("usual"))


@pytest.fixture
def drawn(usual, tmp_path):
    """Draws a figure in memory, from the usual tables or from those given."""

    def drawn(name, constructed=None):
        if constructed and not (tmp_path / "tables").exists():
            constructed.write(tmp_path)
        return Drawn(*draw(name, tables_for(name, tmp_path if constructed else usual), Plot()))

    with styled(Plot()):
        yield drawn
