"""Fills the template with everything that may be shared."""

import base64
import logging
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from mimicdp.config.settings import Settings
from mimicdp.core.files import read_json, write_text
from mimicdp.evaluation.catalogue import GROUPS, groups_to_write
from mimicdp.evaluation.formats import cell_text, read_csv
from mimicdp.evaluation.overview import RunRecord
from mimicdp.evaluation.warnings import table_warnings
from mimicdp.report import summary
from mimicdp.report.figures.catalogue import SECTIONS, figures_to_draw
from mimicdp.report.figures.names import metric_name
from mimicdp.report.methods import methods

logger = logging.getLogger(__name__)

OPEN_ROWS, MOST_ROWS = 12, 200
PIXELS_PER_INCH = 144  # one and a half times the printed size, which suits a screen
VERDICTS = ("supported", "contradicted", "inconclusive")
OTHERS, LEAD_FIGURE = "Other experiments", "privacy_utility"
TABLES = {
    name: each.text for group in GROUPS.values() for name, each in group.tables.items() if each.text
}


def write_report(
    folder: Path, settings: Settings, warnings: Sequence[str] = (), out: Path | None = None
) -> None:
    """`warnings` are those about the config."""
    run = RunRecord(**read_json(folder / "tables" / "run.json"))
    config = settings.model_dump(mode="json")
    written = {name for group in groups_to_write(settings) for name in group.tables}
    tables = {
        name: _read(folder, name) if name in written else pd.DataFrame()
        for name in ("claims", *TABLES)
    }
    metric = metric_name(list(run.data.labels))
    sections = _sections(folder, settings, metric)
    claims = _tested(tables.pop("claims")).to_dict("records")
    tables["claim_conditions"] = _of_claims(tables["claim_conditions"], claims)
    verdicts = Counter(claim["verdict"] for claim in claims)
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
        metric=metric,
        summary=_summary(run, tables, metric),
        lead_figure=_take_lead_figure(sections, tables["privacy_utility"]),
        warnings=_warnings(run, settings, warnings, tables),
        methods=methods(run, settings, tables),
        claims=claims,
        verdicts={verdict: verdicts[verdict] for verdict in VERDICTS if verdicts[verdict]},
        groups=sections,
        tables=[_table(name, table) for name, table in tables.items() if len(table)],
        config=yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True),
    )
    write_text((out or folder) / "report.html", page)


def _tested(claims: pd.DataFrame) -> pd.DataFrame:
    return claims[claims.verdict != "not run"] if len(claims) else claims


def _of_claims(conditions: pd.DataFrame, claims: list[dict]) -> pd.DataFrame:
    shown = [claim["claim"] for claim in claims]
    return conditions[conditions.claim.isin(shown)] if len(conditions) else conditions


def _summary(run: RunRecord, tables: dict[str, pd.DataFrame], metric: str) -> dict[str, Any]:
    return {
        "data": summary.data_sentence(run, tables["metrics"]),
        "models": summary.best_models(tables["privacy_utility"], metric, run.margin),
        "notes": [
            *summary.model_notes(tables["privacy_utility"]),
            *summary.risk_notes(tables, run),
        ],
        "settings": summary.settings_that_mattered(tables["studies"], run),
        "groups": summary.who_pays(tables["subgroups"], run.margin),
    }


def _warnings(
    run: RunRecord, settings: Settings, of_config: Sequence[str], tables: dict[str, pd.DataFrame]
) -> list[tuple[str, str]]:
    """Each with where it comes from. Those that no job has told the terminal are logged here."""
    found = [("Config", text) for text in of_config]
    found += [("Data", text) for text in run.data.warnings]
    for name, table in tables.items():
        for text in table_warnings(name, table, settings):
            found.append(("Result", text))
            if any(group.heavy for group in GROUPS.values() if name in group.tables):
                logger.warning("%s", text)
    return found


def _take_lead_figure(sections: dict[str, list[dict]], utility: pd.DataFrame) -> dict | None:
    """Move the privacy-utility curve to the summary, if it has something to show."""
    figures = sections.get(next(iter(SECTIONS)), [])
    has_curve = len(utility) and (utility.epsilon < math.inf).any()
    return figures.pop(0) if has_curve and figures and figures[0]["name"] == LEAD_FIGURE else None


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
