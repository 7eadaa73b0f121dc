"""Fills the template with everything that may be shared."""

import base64
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from mimicdp.config.settings import Settings
from mimicdp.evaluation.catalogue import GROUPS
from mimicdp.evaluation.formats import cell_text, read_csv
from mimicdp.evaluation.overview import RunRecord
from mimicdp.figures.catalogue import SECTIONS, figures_to_draw
from mimicdp.figures.names import metric_name
from mimicdp.files import read_json, write_text

OPEN_ROWS, MOST_ROWS = 12, 200
PIXELS_PER_INCH = 144  # one and a half times the printed size, which suits a screen
VERDICTS = ("supported", "contradicted", "inconclusive", "not run")
OTHERS = "Other experiments"
TABLES = {
    name: each.text for group in GROUPS.values() for name, each in group.tables.items() if each.text
}


def write_report(folder: Path, settings: Settings) -> None:
    run = RunRecord(**read_json(folder / "tables" / "run.json"))
    config = settings.model_dump(mode="json")
    tables = {name: _read(folder, name) for name in ("claims", *TABLES)}
    claims = tables.pop("claims").to_dict("records")
    verdicts = Counter(claim["verdict"] for claim in claims)
    studied = set(tables["studies"].get("epsilon", ()))
    environment = Environment(
        loader=PackageLoader("mimicdp.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell_text, "signed": _signed}
    page = environment.get_template("page.html").render(
        run=run,
        epsilons=[each for each in run.epsilons if each in studied],
        claims=claims,
        verdicts={verdict: verdicts[verdict] for verdict in VERDICTS if verdicts[verdict]},
        groups=_sections(folder, settings, metric_name(list(run.data.labels))),
        tables=[_table(name, table) for name, table in tables.items() if len(table)],
        edges=_edges(tables["studies"]),
        config=yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True),
    )
    write_text(folder / "report.html", page)


def _signed(effect: float) -> str:
    return "" if pd.isna(effect) else f"{effect:+.4f}".replace("-", "−")


def _read(folder: Path, name: str) -> pd.DataFrame:
    return read_csv(folder / "tables" / f"{name}.csv").drop(columns="dataset")


def _sections(folder: Path, settings: Settings, score: str) -> dict[str, list[dict[str, Any]]]:
    sections: dict[str, list[dict[str, Any]]] = {title: [] for title in (*SECTIONS, OTHERS)}
    for name, figure in figures_to_draw(settings).items():
        title = next(
            (title for title, each in SECTIONS.items() if figure == each.get(name)), OTHERS
        )
        image = (folder / "figures" / f"{name}.png").read_bytes()
        inches = int.from_bytes(image[16:20]) / settings.plot.dpi  # a PNG's header holds its width
        sections[title].append(
            {
                "name": name,
                "title": figure.title,
                "text": figure.caption.format(score=score),
                "thesis": figure.thesis,
                "image": base64.b64encode(image).decode(),
                "width": round(inches * PIXELS_PER_INCH),
            }
        )
    return {title: figures for title, figures in sections.items() if figures}


def _table(name: str, table: pd.DataFrame) -> dict[str, Any]:
    filled = table.dropna(axis="columns", how="all")
    return {
        "name": name,
        "text": TABLES[name],
        "columns": {column: kind.kind in "if" for column, kind in filled.dtypes.items()},
        "rows": filled.head(MOST_ROWS).to_dict("records"),
        "count": len(table),
        "open": len(table) <= OPEN_ROWS,
    }


def _edges(studies: pd.DataFrame) -> dict[str, Any]:
    """How many points crowd an end of a searched range, and which ends."""
    flags = studies.at_edge.dropna() if len(studies) else []
    ends = Counter(end for flag in flags for end in flag.split("; "))
    return {"flagged": len(flags), "points": len(studies), "ends": ends.most_common()}
