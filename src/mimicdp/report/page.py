"""Fills the template with everything that may be shared."""

import base64
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from mimicdp.evaluation.formats import cell_text, read_csv
from mimicdp.figures.names import metric_name, words
from mimicdp.files import read_json, write_text
from mimicdp.report.captions import FIGURES, TABLES, Caption, best_by

OPEN_ROWS, MOST_ROWS = 12, 200
PIXELS_PER_INCH = 144  # one and a half times the printed size, which suits a screen
VERDICTS = ("supported", "contradicted", "inconclusive", "not run")


def write_report(folder: Path, figures: list[str], config: dict[str, Any]) -> None:
    run = read_json(folder / "tables" / "run.json")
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
        epsilons=[each for each in run["epsilons"] if each in studied],
        claims=claims,
        verdicts={verdict: verdicts[verdict] for verdict in VERDICTS if verdicts[verdict]},
        groups=_figure_groups(folder, figures, run, config["plot"]["dpi"]),
        tables=[_table(name, table) for name, table in tables.items() if len(table)],
        edges=_edges(tables["studies"]),
        config=yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True),
    )
    write_text(folder / "report.html", page)


def _signed(effect: float) -> str:
    return "" if pd.isna(effect) else f"{effect:+.4f}".replace("-", "−")


def _read(folder: Path, name: str) -> pd.DataFrame:
    return read_csv(folder / "tables" / f"{name}.csv").drop(columns="dataset")


def _figure_groups(
    folder: Path, names: list[str], run: dict[str, Any], dpi: int
) -> dict[str, list[dict[str, Any]]]:
    known = {name for captions in FIGURES.values() for name in captions}
    own = {name: Caption(words(name), best_by("value")) for name in names if name not in known}
    score = metric_name(run["data"]["labels"])
    groups = {
        title: [
            _figure(folder, name, caption._replace(text=caption.text.format(score=score)), dpi)
            for name, caption in captions.items()
            if name in names
        ]
        for title, captions in (FIGURES | {"Other experiments": own}).items()
    }
    return {title: figures for title, figures in groups.items() if figures}


def _figure(folder: Path, name: str, caption: Caption, dpi: int) -> dict[str, Any]:
    image = (folder / "figures" / f"{name}.png").read_bytes()
    inches = int.from_bytes(image[16:20]) / dpi  # a PNG's header holds its width here
    return caption._asdict() | {
        "name": name,
        "image": base64.b64encode(image).decode(),
        "width": round(inches * PIXELS_PER_INCH),
    }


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
