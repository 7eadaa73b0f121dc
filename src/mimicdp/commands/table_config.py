"""The commented config that `mimicdp init --table` writes."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import yaml

from mimicdp.data.reading import cells
from mimicdp.data.reading.sheet import Sheet, read_sheet
from mimicdp.data.sources.table.guess import Guess, guess_roles

logger = logging.getLogger(__name__)

# A search may read about this many cells in an epoch of all its trials together.
CELLS_PER_SEARCH = 2e8
TEMPLATE = """\
# Written from a table of {rows:,} rows. The roles below are guesses: check each one.
# docs/tables.md explains the `table` keys, and docs/configuration.md the rest.

source: table
data_dir: {path}
results_dir: results/table

table:
  # REQUIRED: the columns to predict. List any column that gives a label away in `ignore`.
  # These have two values: {two_valued}
  labels: []
  # If a label is not 0/1, yes/no or true/false, name what means 1: {{outcome: "Dead"}}
  positive: null
  id: {id}  # a unique name for each row
  patient: {patient}  # a patient's rows stay in one split
  split: {split}  # train, val or test; if null, patients are split 70/15/15
  missing: {missing}  # marks of a missing value, besides an empty cell
  decimal: null  # "." or ",", if the numbers leave it open
  encoding: null  # read as {encoding}
  categorical:{categorical}
  ignore:{ignore}
  # Every other column is a numeric feature.

subgroups: {subgroups}  # scores are also given for each group of these columns

epsilons: {epsilons}
delta: {delta:.1e}  # below 1 / the number of rows
privacy_unit: stay  # `patient` trains on one row of each, so that epsilon holds per patient
seeds: [0, 1, 2]  # a trial's score is the mean over these
trials: {trials}  # for each study; raising it keeps the trials already run
bootstrap: 2000

run: [with_privacy, without_privacy, logistic_regression]

# One value is fixed; {{low, high}} is searched.
defaults:
  noise_multiplier: calibrated
  accountant: prv
  clipping_bound: {{low: 0.2, high: 2}}
  learning_rate: {{low: 0.001, high: 0.03, log: true}}
  weight_decay: 0.001
  epochs: {{low: {epochs[0]}, high: {epochs[1]}}}
  batch_size: {{low: {batches[0]}, high: {batches[1]}}}
  width: 32
  normalization: layer
  feature_limit: 3
  averaging: 0.15

experiments:
  with_privacy: {{factor: model, values: [mlp]}}
  without_privacy: {{factor: model, values: [mlp], private: false}}

logistic_regression: {{penalty: l2, C: [0.001, 0.01, 0.1, 1]}}
"""


def table_config(table: Path, folder: Path) -> str:
    sheet = read_sheet(table, [])
    if not sheet.rows:
        sheet.check()
    guess = guess_roles(sheet)
    for problem in sheet.problems:
        logger.warning("%s: %s.", table, problem)
    path = table.resolve()
    path = path.relative_to(folder.resolve()) if path.is_relative_to(folder.resolve()) else path
    counts = {name: f"{count} categories" for name, count in guess.categorical.items()}
    return TEMPLATE.format(
        rows=guess.rows,
        path=_quoted(str(path)),
        two_valued=", ".join(map(_quoted, guess.two_valued[:30])) or "none",
        id=_quoted(guess.id),
        patient=_quoted(guess.patient),
        split=_quoted(guess.split),
        missing=_missing(guess, sheet),
        encoding=sheet.encoding or "Parquet",
        categorical="".join(_items(counts)),
        ignore="".join(_items(guess.ignore)),
        subgroups=_list(guess.subgroups),
        **_budget(guess),
    )


def _budget(guess: Guess) -> dict[str, object]:
    """A small table needs a larger epsilon to show anything, and can afford a longer search."""
    train = max(int(0.7 * guess.rows), 1)
    largest = min(max(2 ** int(math.log2(train) - 2), 16), 2048)
    trials = CELLS_PER_SEARCH / (train * (guess.features + 100))
    return {
        "epsilons": [1, 4] if train >= 2000 else [4, 9],
        "delta": min(1e-5, 10 ** -len(str(guess.rows))),
        "trials": min(max(round(trials), 8), 30),
        "epochs": (3, 15) if train > 20_000 else (5, 40),
        "batches": (largest // 4, largest),
    }


def _missing(guess: Guess, sheet: Sheet) -> str:
    if not guess.missing:
        return "null"
    # Marks replace NA and its like in the categories, so those that occur are listed too.
    marks = {name: [*guess.missing.get(name, ())] for name in (*guess.missing, *guess.categorical)}
    for name in guess.categorical:
        written = cells.trimmed(sheet.text(name)).unique().to_pylist()
        marks[name] += sorted(set(written) & set(cells.MISSING))
    every = sorted({mark for each in marks.values() for mark in each})
    if not any(cells.mark_value(mark) > 0 for mark in every):
        return _list(every)
    # 999 may be a real value in another column.
    return "{" + ", ".join(f"{_quoted(n)}: {_list(marks[n])}" for n in guess.missing) + "}"


def _items(comments: Mapping[str, str]) -> Iterator[str]:
    if not comments:
        yield " []"
    for name, comment in comments.items():
        yield f"\n    - {_quoted(name)}  # {comment}"


def _list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(_quoted, texts))}]"


def _quoted(text: str | None) -> str:
    if text is None:
        return "null"
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()
