"""Builds and writes one group of tables."""

import logging
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from mimicdp.core.files import write_text
from mimicdp.evaluation.catalogue import TableGroup
from mimicdp.evaluation.formats import write_csv, write_latex, write_markdown
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.warnings import table_warnings

logger = logging.getLogger(__name__)

TOO_WIDE_FOR_PRINT = ["family", "study", "seeds", "trial", "selection_rank"]


def write_tables(group: TableGroup, results: Results, out: Path) -> None:
    tables, label = resolve_name(group.build)(results, out), results.overview.label
    for name, about in group.tables.items():
        table, path = tables.get(name, pd.DataFrame()), out / group.folder / f"{name}.csv"
        if isinstance(table, str):
            write_text(path, table)
            continue
        write_csv(path, table.assign(dataset=label))
        # An experiment's rows come here twice. A heavy job may run on a cluster, far from the
        # terminal, so the report's job speaks for it.
        if group.folder == "tables" and not group.heavy:
            for warning in table_warnings(name, table, results.settings):
                logger.warning("%s", warning)
        if about.caption:
            caption = f"{about.caption}. Data: {label}."
            shown = table.drop(columns=TOO_WIDE_FOR_PRINT, errors="ignore")
            write_markdown(path.with_suffix(".md"), shown, caption)
            write_latex(path.with_suffix(".tex"), shown, caption)
