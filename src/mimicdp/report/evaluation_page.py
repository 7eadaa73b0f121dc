"""The short page that `mimicdp evaluate` writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from mimicdp.core.metrics import METRICS
from mimicdp.model.model import Model


@dataclass(frozen=True)
class Evaluated:
    name: str
    model: Model
    table: pd.DataFrame  # from `assess`, with the model's name
    unlike: Mapping[str, str]  # the columns that are unlike training's, and how
    by_patient: bool


@dataclass(frozen=True)
class _Figure:
    value: str
    interval: str

    def __str__(self) -> str:
        return f"{self.value} {self.interval}"


def evaluation_page(found: Sequence[Evaluated], data: str, split: str | None) -> str:
    table = pd.concat(each.table for each in found)
    measured = table[table["metric"].notna()]
    # With several labels, subgroups show the mean over them. The CSV file has each label.
    grouped = measured[measured["column"].notna() & (measured["task"] == _main_task(found))]
    environment = Environment(
        loader=PackageLoader("mimicdp.report", "."), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("evaluation.html").render(
        found=found,
        data=data,
        split=split,
        today=date.today(),
        size=measured.iloc[0],
        synthetic=table["synthetic"].any(),
        overall=overall(found),
        by_label=_needed(_wide(measured[measured["column"].isna()], ["task"])),
        subgroups=_needed(_wide(grouped, ["column", "group", "patients", "note"])),
        withheld=table[table["metric"].isna()].drop_duplicates("column").to_dict("records"),
    )


def overall(found: Sequence[Evaluated]) -> pd.DataFrame:
    """A row for each metric and a column for each model, for everyone in the file."""
    table = pd.concat(each.table for each in found)
    rows = table[table["column"].isna() & (table["task"] == _main_task(found))]
    wide = _wide(rows, []).set_index("model").T
    return wide.rename_axis(index="metric", columns=None).reset_index()


def _needed(table: pd.DataFrame) -> pd.DataFrame:
    """Without the model's name where there is one model, and without notes where there is none."""
    if table.empty:
        return table
    idle = {
        "model": table["model"].nunique() == 1,
        "note": "note" in table and not any(table["note"]),
    }
    return table.drop(columns=[name for name in idle if idle[name]])


def _main_task(found: Sequence[Evaluated]) -> str:
    labels = found[0].model.labels
    return "macro" if len(labels) > 1 else labels[0]


def _wide(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A line for each value of `keys` and each model, with every metric and its interval."""
    lines: dict[tuple, dict[str, dict[str, object]]] = {}
    for row in rows.to_dict("records"):
        line = lines.setdefault(tuple(row[key] for key in keys), {}).setdefault(row["model"], {})
        figure = _Figure(f"{row['value']:.3f}", f"({row['low']:.3f} to {row['high']:.3f})")
        line[METRICS[row["metric"]].title] = "" if pd.isna(row["value"]) else figure
    return pd.DataFrame(
        dict(zip(keys, values, strict=True)) | {"model": model} | line
        for values, by_model in lines.items()
        for model, line in by_model.items()
    )
