"""The commented config that `mimicdp init --table` writes."""

import json
import logging
import math
from collections.abc import Iterator, Mapping
from pathlib import Path

import yaml

from mimicdp.config.data import TableSettings
from mimicdp.core.errors import InputError
from mimicdp.data.checks import MANY_PATIENTS
from mimicdp.data.reading import cells
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import Sheet, listed, read_sheet
from mimicdp.data.reading.sniffing import other_encoding_fits, other_header_fits
from mimicdp.data.sources.table.columns import EVERY_COLUMN
from mimicdp.data.sources.table.guess import MAY_BE_THE_PATIENT, Guess, count_ids, guess_roles
from mimicdp.data.sources.table.names import SUBGROUP
from mimicdp.data.sources.table.poll import CLOSE
from mimicdp.data.sources.table.reader import read_table
from mimicdp.data.sources.table.refusals import ids_among_features

logger = logging.getLogger(__name__)

# A search may read about this many cells in an epoch of all its trials together.
CELLS_PER_SEARCH = 2e8
MANY_ROWS = 20_000  # to train on
LARGE_RANGES = {
    "bounds": (0.1, 10),
    "rates": (3e-4, 0.1),
    "decays": (1e-6, 0.01),
    "epochs": (3, 60),
}
# On few rows a search is noisy, and would drift to settings that barely train.
SMALL_RANGES = {
    "bounds": (0.2, 5),
    "rates": (1e-3, 0.05),
    "decays": (1e-5, 0.1),
    "epochs": (5, 100),
}
# Delta falls tenfold a little before the patients reach a power of ten, where few tables are.
DELTA_FALLS_AT = 0.93
HEAD = """\
# Written from a table of {rows:,} rows. The roles below are guesses: check each one.
# docs/tables.md explains the `table` keys, and docs/configuration.md the rest.

source: table
data_dir: {path}
results_dir: results/table

"""
TABLE = """\
table:
  # REQUIRED: the columns to predict. List any column that gives a label away in `ignore`.
  # These have two values: {two_valued}
  labels: []
  # If a label is not 0/1, yes/no or true/false, name what means 1: {{outcome: "Dead"}}
  positive: null
  # These are left to you. Nothing runs until you have made each choice and deleted its line.
  undecided:{undecided}
  id: {id}  # a unique name for each row
  patient: {patient}  # a patient's rows stay in one split, and are protected together
  split: {split}  # train, val or test; if null, patients are split 70/15/15
  missing: {missing}  # marks of a missing value, besides an empty cell
  categorical:{categorical}
  ignore:{ignore}
  # Every other column is a numeric feature.
  confirmed: []  # columns that a check doubts, and that are meant as they are

  # How the file is written.
  encoding: {encoding}
  delimiter: {delimiter}
  header_line: {header_line}
  row_names: {row_names}  # whether rows start with a name that the header lacks, as R writes them
  decimal: {decimal}  # "." or ","; needed if numbers such as 1,234 leave it open

subgroups: {subgroups}  # scores are also given for each group of these columns

"""
STUDIES = """\
epsilons: {epsilons}
delta: {delta:.1e}  # below 1 / the number of {unit}s
privacy_unit: {unit}  # whom epsilon protects: a stay (one row), or a patient
patient_rows: all  # clip a patient's rows together; `first` trains on one row of each
warm_start: true  # a pilot search guides the others
pilot_trials: 24
check_edges: true  # every fifth trial tests whether a range is too narrow
trials: {trials}  # for each study; raising it keeps the trials already run
seeds: [0]
final_seeds: 3  # the chosen settings are trained again with this many
bootstrap: 2000

run: [with_privacy, without_privacy, logistic_regression, gradient_boosting, release_recipe]

# One value is fixed; {{low, high}} is searched.
defaults:
  noise_multiplier: calibrated
  accountant: prv
  clipping_bound: {{low: {bounds[0]}, high: {bounds[1]}, log: true}}
  learning_rate: {{low: {rates[0]}, high: {rates[1]}, log: true}}
  weight_decay: {{low: {decays[0]:.1e}, high: {decays[1]}, log: true, scaled: true}}
  epochs: {{low: {epochs[0]}, high: {epochs[1]}, log: true}}
  batch_size: {{low: {batches[0]}, high: {batches[1]}, log: true}}
  width: 32
  normalization: layer
  feature_limit: 3
  averaging: 0.15

experiments:
  with_privacy: {{factor: model, values: [mlp]}}
  without_privacy: {{factor: model, values: [mlp], private: false}}

logistic_regression: {{penalty: l2, solver: lbfgs, C: [0.001, 0.01, 0.1, 1]}}
"""


def table_config(table: Path, folder: Path, patient: str | None = None) -> str:
    sheet = read_sheet(table, [])
    if not sheet.rows:
        sheet.check()
    if patient and patient not in sheet:
        raise InputError(f"{table} has no column named {patient!r}. Correct --patient.")
    guess = guess_table(sheet, patient and key(patient))
    guess.undecided |= open_dialect(table, sheet)
    decimal = proven_decimal(sheet, guess.numeric)
    for fault in guess.faults:
        logger.warning("%s: %s.", table, fault)
    studies = studies_config(guess)
    if guess.undecided:
        logger.warning(
            "Left for you to decide, in table.undecided: %s.", listed([*guess.undecided])
        )
    head = HEAD.format(rows=sheet.rows, path=quoted(str(relative_to(table, folder))))
    return head + table_section(sheet, guess, decimal) + studies


def relative_to(path: Path, folder: Path) -> Path:
    """The path from the folder, if it lies there; or else the full path."""
    path, folder = path.resolve(), folder.resolve()
    return path.relative_to(folder) if path.is_relative_to(folder) else path


def open_dialect(path: Path, sheet: Sheet) -> dict[str, str]:
    """The keys of the dialect that a few rows may have decided, each with what to check."""
    if (dialect := sheet.dialect) is None:
        return {}
    questions = {}
    if other_encoding_fits(path, dialect):
        questions["table.encoding"] = "the file may mix encodings: check its accented letters"
    if other_header_fits(path, dialect):
        questions["table.header_line"] = "an earlier line may be the header"
    if dialect.other_reading != "impossible":
        questions["table.row_names"] = "rows have one field more than the header: first, or last?"
    return questions


def proven_decimal(sheet: Sheet, numeric: list[str]) -> str | None:
    """The mark, if the numbers of some column have it and each such column proves it."""
    marks = cells.find_marks({name: sheet[name] for name in numeric}, sheet.delimiter)
    return marks.decimal if any(marks.columns.values()) and not marks.doubtful else None


def guess_table(sheet: Sheet, patient: str | None) -> Guess:
    """If a column may be the patient, the other guesses count its ids, in case the user agrees."""
    guess = _with_ids_undecided(sheet, guess_roles(sheet, patient))
    open_ids = {name: why for name, why in guess.undecided.items() if why == MAY_BE_THE_PATIENT}
    counts = {
        name: count for name in open_ids if (count := count_ids(sheet, name)) >= MANY_PATIENTS
    }
    if not counts:
        return guess
    guess = _with_ids_undecided(sheet, guess_roles(sheet, min(counts, key=counts.__getitem__)))
    guess.patient = None
    for name in open_ids:
        guess.leave_to_user(name, MAY_BE_THE_PATIENT)
    return guess


def _with_ids_undecided(sheet: Sheet, guess: Guess) -> Guess:
    trial = sheet.unchecked_copy()
    table = read_table(trial, _settings(sheet, guess))
    other = "may be an id: list it in `ignore`, or else in `confirmed`"
    for name, _ in ids_among_features(trial, table):
        guess.leave_to_user(name, other if guess.patient else MAY_BE_THE_PATIENT)
    guess.faults = trial.all_problems()
    return guess


def _settings(sheet: Sheet, guess: Guess) -> TableSettings:
    return TableSettings.model_validate(
        {role: getattr(guess, role) for role in ("id", "patient", "split")}
        | {"categorical": [*guess.categorical], "missing": _missing(guess)}
        | {"ignore": [name for name in (*guess.ignore, *guess.undecided) if name in sheet]}
    )


def table_section(sheet: Sheet, guess: Guess, decimal: str | None) -> str:
    dialect = sheet.dialect
    written = ("encoding", "delimiter", "header_line", "row_names")
    return TABLE.format(
        two_valued=", ".join(map(quoted, guess.two_valued[:30])) or "none",
        undecided="".join(_items(guess.undecided)),
        id=quoted(guess.id),
        patient=quoted(guess.patient),
        split=quoted(guess.split),
        missing=quoted(_missing(guess)),
        categorical="".join(_items(guess.categorical)),
        ignore="".join(_items(guess.ignore)),
        decimal=quoted(decimal),
        subgroups=quoted(
            [n for n in (*guess.categorical, *guess.numeric) if SUBGROUP.fullmatch(n)]
        ),
        **{name: quoted(dialect and getattr(dialect, name)) for name in written},
    )


def studies_config(guess: Guess) -> str:
    """The privacy settings and a search that suit the size of the data.

    A small table needs a larger epsilon to show anything, and can afford a longer search. Of
    these keys, a release uses only delta, which is left undecided close to where it falls.
    """
    train = max(int(0.7 * guess.rows), 1)
    digits = max(5, len(str(int(guess.patients / DELTA_FALLS_AT))))
    if guess.patients + CLOSE >= DELTA_FALLS_AT * 10**digits:
        guess.undecided["delta"] = "there are almost enough patients for a tenth of it"
    large, trials = (
        train > MANY_ROWS,
        CELLS_PER_SEARCH / (train * (guess.features + 100)),
    )
    # The training split's size varies, and the range must reach its full batch.
    largest = min(max(int(0.8 * guess.rows), 16), 16_384)
    return STUDIES.format(
        epsilons=[1, 4] if guess.patients >= 3000 else [4, 9],
        delta=10.0**-digits,
        unit="patient" if guess.has_patients else "stay",
        trials=10 if trials > 7 else 5,
        batches=(256 if large else min(32, max(largest // 16, 4)), largest),
        **(LARGE_RANGES if large else SMALL_RANGES),
    )


def _missing(guess: Guess) -> list[str] | dict[str, list[str]] | None:
    if not guess.codes:
        return guess.marks or None
    return ({EVERY_COLUMN: guess.marks} if guess.marks else {}) | guess.codes


def _items(comments: Mapping[str, str]) -> Iterator[str]:
    if not comments:
        yield " []"
    for name, comment in comments.items():
        yield f"\n    - {quoted(name)}  # {comment}"


def quoted(value: object) -> str:
    """A value as YAML on one line. Text is always in quotes, so that it stays text."""
    if isinstance(value, str):
        return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=math.inf).strip()
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{quoted(name)}: {quoted(value[name])}" for name in value) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(quoted, value))}]"
    return json.dumps(value)
