"""The commented config that `mimicdp init --events` writes.

What it says of the events follows from their header, so that no patient can change it. The table
of samples is guessed at as `init --table` would.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mimicdp.commands import table_config
from mimicdp.commands.table_config import quoted, relative_to
from mimicdp.config.data import TableSettings
from mimicdp.core.errors import InputError
from mimicdp.data.locations import entries, meds_root, tables_under
from mimicdp.data.reading.layout import TableFile, key
from mimicdp.data.reading.sheet import Sheet, listed
from mimicdp.data.reading.sniffing import sniff
from mimicdp.data.sources.events import meds_format
from mimicdp.data.sources.events.files import VALUE_NAMES, EventFiles, encoding_of_start, is_id
from mimicdp.data.sources.events.meds_format import LABEL, LABEL_COLUMNS, PREDICTION_TIME
from mimicdp.data.sources.events.samples import join_facts, load_samples
from mimicdp.data.sources.table.guess import Guess
from mimicdp.data.sources.table.names import PATIENT

logger = logging.getLogger(__name__)

# In each list, an earlier name is preferred. Minutes and days are left to the user.
TIME_NAMES = (
    "time", "charttime", "timestamp", "datetime", "date_time", "event_time", "measurement_datetime",
    "hours", "hour", "iculos", "date",
)  # fmt: skip
VARIABLE_NAMES = (
    "code", "variable", "itemid", "item", "parameter", "concept_id", "measurement_concept_id",
    "measurement", "test", "name", "label",
)  # fmt: skip
_OF_SAMPLES = re.compile(rf"labels?|outcome|target|{LABEL}|{PREDICTION_TIME}")
USUAL_SAMPLES = 5000  # to size the search, if the samples are not named yet
USUAL_FEATURES = 1500
HEAD = """\
# Written from {form}. The roles below are guesses: check each one.
# docs/events.md explains the `events` keys, docs/tables.md the `table` keys, and
# docs/configuration.md the rest.

source: events
data_dir: {path}
results_dir: results/events

events:
  samples: {samples}  # REQUIRED: the table of what to predict{tasks}
  facts: {facts}  # a table of fixed facts, with one row for each patient
  # REQUIRED: the samples' column of prediction times, or one number of hours for all samples.
  prediction_time: {prediction_time}
  lookback_hours: null  # use only this many hours before each prediction; null uses all

  # The columns of the events. A time is a date with its time of day, or a number of hours.
  patient: {patient}  # the samples are matched to their events by this
  time: {time}
  variable: {variable}  # null in a wide table, which has a column for each variable
  value: {value}

  # Unless you list them, the commonest variables are taken. A release then pays for that choice.
  variables: null  # as in [heart_rate, lactate]
  max_variables: 50
  categorical: []  # variables whose values are words or codes, although some look like numbers
  ignore: []  # variables to leave out, such as any that gives a label away
  missing: []  # marks of a missing value, besides an empty cell and NA
  time_format: null  # as in "%d/%m/%Y %H:%M", if dates do not begin with the year
  encoding: {encoding}
  decimal: null  # "." or ","; needed if numbers such as 1,234 leave it open

# The columns of the samples, and of the facts.
"""


def events_config(
    path: Path, folder: Path, samples: Path | None, facts: Path | None, patient: str | None
) -> str:
    for each in filter(None, (path, samples, facts)):
        if not tables_under(each):
            raise InputError(f"There is no CSV or Parquet file at {each}.")
    root, tasks = meds_root(path), _tasks(path)
    if root:
        meds_format.check_events(root, paths := tables_under(root / "data"))
        events, samples = sniff(paths[0], []), samples or (tasks[0] if len(tasks) == 1 else None)
    else:
        events, samples, facts = _sorted_out(path, samples, facts)
    sheet = load_samples(samples, [], TableSettings(), private=False) if samples else None
    roles = _roles(events, sheet, is_meds=bool(root))
    if facts and sheet and (link := roles["patient"]) and link in sheet:
        join_facts(sheet, load_samples(facts, [link], TableSettings(), private=False), link)
    encoding = encoding_of_start(events.path) if events.dialect else None
    paths_named = {"path": path, "samples": samples, "facts": facts}
    head = HEAD.format(
        form="a MEDS data set" if root else f"{'long' if roles['variable'] else 'wide'} events",
        tasks=f". There are {listed([each.name for each in tasks])}" if tasks[1:] else "",
        encoding=quoted(encoding),
        **{
            name: quoted(each and str(relative_to(each, folder)))
            for name, each in paths_named.items()
        },
        **{role: quoted(name) for role, name in roles.items()},
    )
    undecided = {}
    if encoding and not encoding.startswith("utf"):
        undecided["events.encoding"] = "check that accented names of variables are read rightly"
    return head + _samples_config(
        sheet, roles, patient and key(patient), undecided, joined=bool(facts)
    )


def say_if_events(path: Path) -> None:
    """Stop `init --table` on a long table of events, and warn of a wide one."""
    advice = f"To make features of measurements over time, run: mimicdp init . --events {path}"
    if meds_root(path):
        raise InputError(f"{path} is a MEDS data set, and not a table of stays. {advice}")
    if not path.is_file():
        return
    table = sniff(path, [])
    roles = _roles(table, None, is_meds=False)
    patient, time = roles["patient"], roles["time"]
    if not patient or not time:
        return
    first = next(EventFiles([table], patient, time, None, []).sheets(), None)
    if first is None or 2 * len(first[patient].unique()) > first.rows:
        return
    if roles["variable"] and roles["value"]:
        raise InputError(f"{path} holds timed events, with a row for each measurement. {advice}")
    logger.warning(
        "%s looks like timed events: each %r has several rows, with a %r. As a table, each row is "
        "predicted from its own cells alone. %s",
        *(path, patient, time, advice),
    )


def _tasks(path: Path) -> list[Path]:
    """The label tables that a MEDS data set has in the usual folders."""
    folders = [root / name for name in ("tasks", "labels") if (root := meds_root(path))]
    found = [each for folder in folders if folder.is_dir() for each in entries(folder)]
    return [each for each in found if each.is_dir() or each.suffix == ".parquet"]


def _sorted_out(
    path: Path, samples: Path | None, facts: Path | None
) -> tuple[TableFile, Path | None, Path | None]:
    """The first file of events; and the samples and the facts, if a folder holds them too."""
    named = [
        each.resolve() for each in (samples, facts) if each and each.resolve() != path.resolve()
    ]
    files = [
        file for file in tables_under(path) if not any(map(file.resolve().is_relative_to, named))
    ]
    tables = [sniff(file, []) for file in files]
    if not tables:
        raise InputError(f"{path} holds no events besides the samples and the facts.")
    labelled = [table for table in tables if _is_labelled(table)]
    if not samples and len(labelled) == 1 < len(tables):
        samples = labelled[0].path
        tables.remove(labelled[0])
    timeless = [table for table in tables if not _first(TIME_NAMES, table.columns)]
    if not facts and samples and len(timeless) == 1 < len(tables):
        facts = timeless[0].path
        tables.remove(timeless[0])
    return max(tables, key=lambda table: table not in timeless), samples, facts


def _is_labelled(table: TableFile) -> bool:
    return any(map(_OF_SAMPLES.fullmatch, table.columns)) and not _first(VALUE_NAMES, table.columns)


def _first(names: Sequence[str], columns: Sequence[str]) -> str | None:
    return next((name for name in names if name in columns), None)


def _roles(events: TableFile, samples: Sheet | None, *, is_meds: bool) -> dict[str, str | None]:
    # Hours usually count from the start of a stay, so a stay's id is the safer match.
    ids = sorted(filter(is_id, events.columns), key=lambda name: bool(PATIENT.fullmatch(name)))
    shared = _first(ids, samples.header) if samples else None
    named = _first(list(filter(PATIENT.fullmatch, ids)) or ids, events.columns)
    time, value = _first(TIME_NAMES, events.columns), _first(VALUE_NAMES, events.columns)
    variable = _first(VARIABLE_NAMES if value else VARIABLE_NAMES[:2], events.columns)
    when = [PREDICTION_TIME, *filter(None, [time])]
    return {
        "patient": meds_format.PATIENT if is_meds else shared or named,
        "time": time,
        "variable": variable,
        "value": value,
        "prediction_time": _first(when, samples.header) if samples else PREDICTION_TIME,
    }


def _samples_config(
    sheet: Sheet | None,
    roles: dict[str, str | None],
    patient: str | None,
    undecided: dict[str, str],
    *,
    joined: bool,
) -> str:
    """The `table` section, and the studies."""
    is_meds_labels = sheet is not None and LABEL in sheet
    if sheet is None:
        sheet, guess = Sheet.of("", []), Guess(USUAL_SAMPLES, USUAL_SAMPLES, patient=patient)
    else:
        sheet, guess = _guess(sheet, roles, patient)
        undecided |= table_config.open_dialect(Path(sheet.origin), sheet) if not joined else {}
    guess.undecided |= undecided
    guess.has_patients, guess.features = True, guess.features + USUAL_FEATURES
    studies = table_config.studies_config(guess)
    for fault in guess.faults:
        logger.warning("%s: %s.", sheet.origin, fault)
    if guess.undecided:
        logger.warning(
            "Left for you to decide, in table.undecided: %s.", listed([*guess.undecided])
        )
    decimal = table_config.proven_decimal(sheet, guess.numeric)
    # Two files need not share a dialect, so each is then found from its own header.
    section = table_config.table_section(
        replace(sheet, dialect=None) if joined else sheet, guess, decimal
    )
    if is_meds_labels:
        section = section.replace("labels: []", f"labels: {quoted([LABEL])}")
    return section.replace("subgroups: []", "subgroups: null") + studies


def _guess(sheet: Sheet, roles: dict[str, str | None], patient: str | None) -> tuple[Sheet, Guess]:
    """Guess at the columns that are neither a prediction time, nor a MEDS label, nor the match."""
    if patient and patient not in sheet:
        raise InputError(f"{sheet.origin} has no column named {patient!r}. Correct --patient.")
    link = roles["patient"] if roles["patient"] in sheet.header else None
    named = any(map(PATIENT.fullmatch, sheet.header))
    stays_only = link if not patient and not named else None
    taken = {roles["prediction_time"], *LABEL_COLUMNS}
    if link and link not in (patient, stays_only) and not PATIENT.fullmatch(link):
        taken.add(link)
    columns = {name: column for name, column in sheet.columns.items() if name not in taken}
    sheet = replace(sheet, header=tuple(columns), columns=columns)
    guess = table_config.guess_table(sheet, patient or stays_only)
    if stays_only:
        guess.patient = None
        guess.undecided[stays_only] = "if no patient has two of these, name it in `patient`"
    return sheet, guess
