"""Builds and writes one group of tables."""

from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from mimicdp.evaluation.catalogue import TableGroup
from mimicdp.evaluation.formats import write_csv, write_latex, write_markdown
from mimicdp.evaluation.results import Results

TOO_WIDE_FOR_PRINT = ["family", "study", "seeds"]


def write_tables(group: TableGroup, results: Results, out: Path) -> None:
    tables, label = resolve_name(group.build)(results, out), results.overview.label
    for name, about in group.tables.items():
        table, path = tables.get(name, pd.DataFrame()), out / group.folder / f"{name}.csv"
        write_csv(path, table.assign(dataset=label))
        if about.caption:
            caption = f"{about.caption}. Data: {label}."
            shown = table.drop(columns=TOO_WIDE_FOR_PRINT, errors="ignore")
            write_markdown(path.with_suffix(".md"), shown, caption)
            write_latex(path.with_suffix(".tex"), shown, caption)
