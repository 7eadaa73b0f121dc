"""The table of what to predict: a patient, a prediction time, labels and fixed columns."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from mimicdp.config.data import DUPLICATE_ROWS, DataSettings, TableSettings
from mimicdp.config.events import EventSettings
from mimicdp.core.errors import InputError
from mimicdp.data.cohort import Cohort, Purpose
from mimicdp.data.locations import meds_root, tables_under
from mimicdp.data.reading.columns import read_ids, read_unique_ids
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.sheet import Sheet, listed, read_sheet
from mimicdp.data.sources import table
from mimicdp.data.sources.events import meds_format, times
from mimicdp.data.sources.events.files import USUAL_NAMES
from mimicdp.data.sources.events.meds_format import LABEL, LABEL_COLUMNS, PREDICTION_TIME
from mimicdp.data.sources.events.timeline import FOREVER, Timeline
from mimicdp.data.sources.events.times import HOUR, Form, Times
from mimicdp.data.sources.events.variables import Variable
from mimicdp.data.sources.table.categories import found_in
from mimicdp.data.sources.table.columns import read_labels
from mimicdp.data.sources.table.dialect import settle_row_names
from mimicdp.data.sources.table.groups import read_groups
from mimicdp.data.sources.table.names import PATIENT, UNNAMED
from mimicdp.data.sources.table.reader import open_sheet, read_table
from mimicdp.data.sources.table.refusals import refuse_mistakes
from mimicdp.data.sources.table.scoring import read_for_scoring
from mimicdp.data.sources.table.warnings import UNLABELLED, warn, warn_of_unlearnable

logger = logging.getLogger(__name__)

_LEADING_ZEROS = re.compile(r"^(\D*)0+(?=\d)")


@dataclass(frozen=True)
class Samples:
    cohort: Cohort  # with the fixed columns alone
    timeline: Timeline
    records: pd.Index  # the id of each record
    clock: str
    has_time_of_day: bool
    sheet: Sheet
    link: str  # the column that holds the records' ids

    def resembles_a_record(self, ids: np.ndarray) -> np.ndarray:
        """Whether each id is a record's but for leading zeros or case, as 007 is 7."""
        return np.array([_plain_id(each) in self._plain_records for each in ids], bool)

    @cached_property
    def _plain_records(self) -> set[str]:
        return set(map(_plain_id, self.records))


def _plain_id(text: str | None) -> str:
    return _LEADING_ZEROS.sub(r"\1", (text or "").lower())


def read_samples(settings: DataSettings, events_patient: str, purpose: Purpose) -> Samples:
    """`events_patient` is the column of ids in the events."""
    events = settings.events
    sheet, options, link = _open(settings, events_patient, purpose)
    if purpose.columns is not None and PREDICTION_TIME in sheet:
        events = events.model_copy(update={"prediction_time": None})
    options = _with_other_roles(sheet, options, link, events)
    if purpose.labelled:
        _drop_unlabelled(sheet, options)
    splits = _meds_splits(sheet, settings, link, purpose)
    groups = [name for name in settings.subgroups or () if name in sheet]
    if purpose.columns is not None:
        fixed = [column for column in purpose.columns if not Variable.behind(column)]
        cohort = read_for_scoring(
            sheet, fixed, options, labelled=purpose.labelled, subgroups=groups
        )
    else:
        cohort = _training_cohort(sheet, options, groups, private=purpose.private)
    if splits is not None:
        cohort = replace(cohort, stays=cohort.stays.assign(split=splits), declares_test=True)
    if purpose.columns is None and not purpose.private:
        warn_of_unlearnable(cohort.labels[(cohort.stays["split"] == "train").to_numpy()], options)
    return _in_time(cohort, sheet, link, options, events)


def _open(
    settings: DataSettings, events_patient: str, purpose: Purpose
) -> tuple[Sheet, TableSettings, str]:
    """The samples with their facts, their roles, and the column that matches them to events."""
    events, options = settings.events, settings.table
    assert events.samples
    expected = [events_patient, *filter(None, [options.patient, _time_column(events)])]
    sheet = load_samples(events.samples, [*expected, *options.labels], options, purpose.private)
    usual = [options.patient] if options.patient else []
    usual += USUAL_NAMES["patient"] if purpose.columns is not None or not usual else ()
    link = next((key(name) for name in (events_patient, *usual) if name in sheet), None)
    if link is None:
        raise InputError(
            f"{sheet.origin} has no column named {events_patient!r}, by which its samples are "
            "matched to the events. Name its column of patients in table.patient."
        )
    if events.facts:
        join_facts(sheet, load_samples(events.facts, [link], options, purpose.private), link)
    return sheet, _with_patient_and_labels(sheet, options, link, purpose), link


def load_samples(
    path: Path, expected: Sequence[str], options: TableSettings, private: bool
) -> Sheet:
    """Read a table, or a folder of its parts."""
    if not (paths := tables_under(path)):
        raise InputError(f"There is no CSV or Parquet file at {path}.")
    encoding = options.encoding or ("utf-8" if private else None)
    dialect, parts = options.model_copy(update={"encoding": encoding}), []
    for each in paths:
        meds_format.check_labels(each)
        parts.append(part := read_sheet(each, expected, dialect))
        if any(name in part for name in expected):
            settle_row_names(part, options, private=private)
            part.check()
    sheet = parts[0] if len(parts) == 1 else _concatenated(path, parts)
    sheet.drop_empty_rows(sheet.columns)
    if sheet.dialect:  # so that it is not warned of a second time
        sheet.dialect = replace(sheet.dialect, row_names=False, other_reading="impossible")
    return sheet


def _concatenated(folder: Path, parts: list[Sheet]) -> Sheet:
    try:
        if len({frozenset(part.columns) for part in parts}) > 1:
            raise pa.ArrowInvalid
        tables = [pa.table(part.columns) for part in parts]
        whole = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException:
        raise InputError(
            f"The files in {folder} differ in their columns. Name one file, or a folder that "
            "holds the parts of one table."
        ) from None
    return Sheet.of(folder, zip(whole.column_names, whole.columns, strict=True))


def join_facts(sheet: Sheet, facts: Sheet, link: str) -> None:
    """Add each record's facts to its samples. A record without a row has empty cells."""
    if link not in facts:
        raise InputError(f"{facts.origin} has no column named {link!r}, which the samples have.")
    added = [name for name in facts.columns if name != link and not UNNAMED.fullmatch(name)]
    if shared := [name for name in added if name in sheet]:
        facts.problems.append(f"{sheet.origin} has the columns {listed(shared)} too. Rename them")
    facts.refuse_twins(added)
    known, wanted = read_unique_ids(facts, link), read_ids(sheet, link)
    facts.check()
    sheet.check()
    rows = pd.Index(known).get_indexer(wanted)
    if (absent := rows < 0).all():
        raise InputError(f"No {link!r} of {sheet.origin} is in {facts.origin}. Spell ids alike.")
    if absent.any():
        logger.warning("Samples whose patient has no row of facts: %s.", f"{absent.sum():,}")
    sheet.columns |= {name: facts.columns[name].take(pa.array(rows, mask=absent)) for name in added}
    sheet.header = (sheet.header[0], *added, *sheet.header[1:])  # the last may have been cut short
    sheet.origin += f" (with its patients' facts from {facts.origin})"


def _time_column(events: EventSettings) -> str | None:
    return (
        None
        if isinstance(events.prediction_time, float)
        else events.prediction_time or PREDICTION_TIME
    )


def _with_patient_and_labels(
    sheet: Sheet, options: TableSettings, link: str, purpose: Purpose
) -> TableSettings:
    """Fill in the usual names. An id that may be a stay's is never taken for the patient's."""
    usual = [*filter(PATIENT.fullmatch, [link]), *USUAL_NAMES["patient"]]
    found = next((name for name in usual if name in sheet), None)
    if purpose.columns is not None:  # new samples may name the patient as their events do
        known = options.patient and options.patient in sheet
        return options if known or not found else options.model_copy(update={"patient": found})
    if not (options.patient or found):
        sheet.problems.append(
            "name its column of patients in table.patient. If all it has is a stay's id, name "
            "that; the split and any guarantee then hold for a stay"
        )
    if not options.labels and LABEL not in sheet:
        sheet.problems.append("name its 0/1 columns to predict in table.labels")
    sheet.check()
    named = {"patient": options.patient or found, "labels": options.labels or (LABEL,)}
    return options.model_copy(update=named)


def _with_other_roles(
    sheet: Sheet, options: TableSettings, link: str, events: EventSettings
) -> TableSettings:
    roles = [*options.labels, *options.ignore, *options.categorical]
    taken = set(map(key, filter(None, [*roles, options.patient, options.id, options.split])))
    no_features = dict.fromkeys(map(key, [link, _time_column(events) or link, *LABEL_COLUMNS]))
    ignore = [name for name in no_features if name in sheet and name not in taken]
    # Many samples agree in their few fixed columns, so copies are looked for in the features.
    confirmed = (*options.confirmed, DUPLICATE_ROWS)
    return options.model_copy(update={"ignore": (*options.ignore, *ignore), "confirmed": confirmed})


def _drop_unlabelled(sheet: Sheet, options: TableSettings) -> None:
    labels = read_labels(trial := sheet.unchecked_copy(), options)
    if trial.has_problems or any(name not in sheet for name in options.labels):
        return  # reading the table names these
    sheet.keep(~np.isnan(labels).all(axis=1), UNLABELLED)
    if not sheet.rows:
        sheet.problems.append("no row has a known label. Check table.labels and table.missing")
        sheet.check()


def _meds_splits(
    sheet: Sheet, settings: DataSettings, link: str, purpose: Purpose
) -> np.ndarray | None:
    """Each sample's split, if the data set has them. Training leaves out a sample in none."""
    root = settings.data_dir and meds_root(settings.data_dir)
    if settings.table.split or not root or (known := meds_format.read_splits(root)) is None:
        return None
    splits = known.reindex(read_ids(sheet, link))
    if purpose.columns is not None:
        return splits.fillna("").to_numpy()
    if (outside := splits.isna().to_numpy()).all():
        sheet.problems.append(f"none of its patients is in the splits of {root}. Check the ids")
    sheet.check()
    if outside.any():
        logger.warning("Samples in none of MEDS's splits are left out: %d.", outside.sum())
    sheet.keep(~outside, "samples in none of the splits")
    return splits.dropna().to_numpy()


def _training_cohort(
    sheet: Sheet, options: TableSettings, subgroups: Sequence[str], *, private: bool
) -> Cohort:
    open_sheet(sheet, options, subgroups, private=private)
    found = read_table(sheet, options, private=private)
    refuse_mistakes(sheet, found, options)
    categories = {name: found_in(column) for name, column in found.categories.items()}
    groups = {} if private else read_groups(sheet, subgroups, options, found.decimal)
    if not private:
        table.refuse_unfit_features(sheet, found.numeric, categories, required=False)
    sheet.check()
    warn(sheet, found, options)
    cohort = table.table_cohort(
        "events", found, options, table.funnel_of(sheet, Path(sheet.origin))
    )
    return replace(cohort if private else cohort.encoded(categories), groups=groups)


def _in_time(
    cohort: Cohort, sheet: Sheet, link: str, options: TableSettings, events: EventSettings
) -> Samples:
    """Add each sample's record and prediction time, which also name it."""
    ids, column = read_ids(sheet, link), _time_column(events)
    when = _prediction_times(sheet, options, events)
    record, records = pd.factorize(ids)
    patients = cohort.stays["patient"].to_numpy() if cohort.identified_by == "patient" else ids
    owner = pd.factorize(patients)[0]
    patient = owner[np.unique(record, return_index=True)[1]]
    sheet.refuse(link, patient[record] != owner, "belongs to a second patient. Correct the ids")
    repeated = pd.DataFrame({"record": record, "time": when.instant}).duplicated().to_numpy()
    sheet.refuse(link, repeated, "has an earlier sample with the same prediction time. Remove one")
    sheet.check()
    spelt = times.spelt(when)
    stay = cohort.stays["stay"] if options.id and options.id in sheet else ids + "@" + spelt
    stays = cohort.stays.assign(
        stay=stay, patient=patients, period_length=events.lookback_hours or 0.0
    )
    written = {**cohort.ids, link: ids, column or PREDICTION_TIME: spelt}
    lookback = round(events.lookback_hours * HOUR) if events.lookback_hours else FOREVER
    return Samples(
        replace(cohort, stays=stays, ids=written, identified_by="patient"),
        Timeline(record, when.instant, patient, lookback),
        pd.Index(records),
        times.CLOCKS[when.form[0]],
        bool((when.instant % (24 * HOUR)).any()),
        sheet,
        link,
    )


def _prediction_times(sheet: Sheet, options: TableSettings, events: EventSettings) -> Times:
    if isinstance(hours := events.prediction_time, float):
        return Times(np.full(sheet.rows, round(hours * HOUR)), np.full(sheet.rows, Form.ELAPSED))
    if (name := hours or PREDICTION_TIME) not in sheet:
        raise InputError(
            f"{sheet.origin} has no column named {name!r}. Set events.prediction_time to its "
            "column of prediction times, or to a number of hours that holds for every sample."
        )
    when = times.read_times(sheet, name, events.time_format, options.decimal)
    sheet.refuse(name, when.form == Form.BLANK, "is empty. Fill it in, or remove the row")
    times.refuse_faults(sheet, name, when.form, times.CLOCKS.get(when.form[0]))
    sheet.check()
    return when
