"""Tables as CSV, Markdown and LaTeX, in which users' text stays text."""

import re
from pathlib import Path

import pandas as pd

from mimicdp.core.files import write_text

TEXT_COLUMNS = "experiment value variant model task width normalization column group"
# A spreadsheet would run these as formulas; an apostrophe makes it show them.
_FORMULA = re.compile(r"'*[=+\-@\t\r](?![\d.]+(e-?\d+)?$)")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {each: "\\" + each for each in "&%$#_{}"} | {"ε": r"$\varepsilon$", "\n": " "}


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unguard(cell: object) -> object:
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and _FORMULA.match(cell) else cell


def _map_text(table: pd.DataFrame, function: object) -> pd.DataFrame:
    text = table.select_dtypes(["object", "string"]).columns
    return table.assign(**{name: table[name].map(function) for name in text})


def csv_text(table: pd.DataFrame, *, header: bool = True) -> str:
    guarded = _map_text(table, _guard).rename(columns=_guard)
    return guarded.to_csv(index=False, header=header, lineterminator="\n")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_text(path, csv_text(table))


def read_csv(path: Path) -> pd.DataFrame:
    text = dict.fromkeys(TEXT_COLUMNS.split(), str)
    table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
    if "metric" in table:  # here `value` is a measurement, and elsewhere an experiment's value
        table = table.astype({"value": float})
    return _map_text(table, _unguard)


def cell_text(cell: object) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, float):
        return f"{cell:.0f}" if abs(cell) >= 10_000 else f"{cell:.4g}"
    return str(cell)


def write_markdown(path: Path, table: pd.DataFrame, caption: str) -> None:
    def escape(cell: object) -> str:
        return re.sub(r"([\\`*|<>\[\]&~])", r"\\\1", cell_text(cell)).replace("\n", " ")

    body = table.map(escape).to_markdown(index=False, disable_numparse=True) if len(table) else ""
    write_text(path, f"{escape(caption)}\n\n{body}\n")


def write_latex(path: Path, table: pd.DataFrame, caption: str) -> None:
    def escape(cell: object) -> str:
        return cell_text(cell).translate(str.maketrans(_LATEX))  # pandas leaves <, |, [ and ε

    body = table.map(escape).rename(columns=lambda name: name.replace("_", " "))
    alignment = "".join("r" if kind.kind in "if" else "l" for kind in table.dtypes)
    text = body.to_latex(
        index=False, longtable=True, column_format=alignment, caption=escape(caption)
    )
    write_text(path, f"% Needs \\usepackage{{booktabs,longtable}}.\n{text}")
