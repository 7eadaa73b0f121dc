"""A user's own timed events, with a table of the samples to predict."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mimicdp.config.data import DataSettings
from mimicdp.config.events import EventSettings
from mimicdp.core.columns import Column
from mimicdp.core.errors import InputError
from mimicdp.data.cohort import Cohort, Encoded, Purpose
from mimicdp.data.locations import data_location, meds_root
from mimicdp.data.sources.events import meds_format, refusals
from mimicdp.data.sources.events.choice import FEWEST_PATIENTS, EventVocabulary, commonest
from mimicdp.data.sources.events.features import encode
from mimicdp.data.sources.events.files import USUAL_NAMES, EventFiles, open_events
from mimicdp.data.sources.events.samples import Samples, read_samples
from mimicdp.data.sources.events.scan import scan_all
from mimicdp.data.sources.events.stored import Scanned
from mimicdp.data.sources.events.subgroups import read_subgroups
from mimicdp.data.sources.events.variables import FIXED, KINDS, TIMED, Variable
from mimicdp.data.workspace import Workspace

logger = logging.getLogger(__name__)

FIXED_VOTES = 10


def read(settings: DataSettings, workspace: Workspace, purpose: Purpose) -> Cohort:
    """For a release, the variables are still to be chosen, while the workspace lasts."""
    files, options = open_events(settings, purpose), settings.events
    samples = read_samples(settings, files.patient, purpose)
    wanted = _wanted(files, options, purpose)
    found = scan_all(files, samples, options, wanted, workspace.folder)
    refusals.refuse_unmatched(found, samples, settings.table.confirmed)
    variables = _commonest(found, samples, options) if wanted is None else wanted
    refusals.refuse_misread(found, samples, variables, settings, purpose)
    # A release that chooses its own variables uses these features only for the checks.
    undecided, hours = purpose.private and wanted is None, _series_hours(options, purpose)
    encoded = encode(found, samples.timeline, variables, 0 if undecided else hours)
    _warn_of_empty_windows(encoded)
    if wanted is None:
        found.dropped["events of rarer variables"] = found.count_others(variables)
    cohort = _described(samples, found, settings, purpose)
    if purpose.columns is not None:
        cohort = _joined(cohort, encoded)
        return cohort if purpose.hourly else _as_columns(cohort, purpose.columns)
    refusals.refuse_mistakes(cohort, encoded, settings)
    if undecided:
        variables_later = _vocabularies(found, samples, files, options.max_variables, hours)
        return replace(cohort, vocabularies={**cohort.vocabularies, **variables_later})
    return _joined(cohort, encoded)


def _wanted(files: EventFiles, options: EventSettings, purpose: Purpose) -> list[Variable] | None:
    """The model's variables, or else the declared ones."""
    if purpose.columns is not None:
        return list(dict.fromkeys(filter(None, map(Variable.behind, purpose.columns))))
    if options.variables is None:
        return None
    return sorted(
        {Variable.of(files.spelt(name), kind) for name, kind in options.variables.items()}
    )


def _commonest(found: Scanned, samples: Samples, options: EventSettings) -> list[Variable]:
    training = samples.timeline.only((samples.cohort.stays["split"] == "train").to_numpy())
    variables = commonest(found, training, options.max_variables)
    if len(training.record) and not any(each.kind in TIMED for each in variables):
        raise InputError(
            f"No variable occurs in the windows of {FEWEST_PATIENTS} training patients, or of half "
            "of them. Check that the events and the prediction times use one clock, and check "
            "events.lookback_hours; or declare events.variables."
        )
    return variables


def _series_hours(options: EventSettings, purpose: Purpose) -> int:
    for_research = not purpose.private and purpose.columns is None
    return options.series_hours if for_research or purpose.hourly else 0


def _warn_of_empty_windows(encoded: Encoded) -> None:
    totals = [each.kind == "count" and each.window in (None, "all") for each in encoded.columns]
    if any(totals) and (empty := ~(encoded.features[:, totals] > 0).any(axis=1)).any():
        logger.warning(
            "Samples without any event of the variables in their window: %d.", empty.sum()
        )


def _described(
    samples: Samples, found: Scanned, settings: DataSettings, purpose: Purpose
) -> Cohort:
    """The samples with their name, their subgroups, and how a model is to read new events."""
    cohort, root = samples.cohort, meds_root(path := data_location(settings))
    # A model's file may be published, so it holds no path, no dialect and no variable's name.
    public = {*USUAL_NAMES, "prediction_time", "lookback_hours", "series_hours", "missing"}
    events = EventSettings(**settings.events.model_dump(include=public))
    names = settings.subgroups and [
        each for each in settings.subgroups if each not in cohort.groups
    ]
    unused = purpose.private or not purpose.labelled
    groups = {} if unused else read_subgroups(found, samples.timeline, names)
    return replace(
        cohort,
        name=(root and meds_format.dataset_name(root)) or path.resolve().name.partition(".")[0],
        reading=cohort.reading.model_copy(update={"events": events}),
        groups={**cohort.groups, **groups},
        dropped=found.dropped,
    )


def _vocabularies(
    found: Scanned, samples: Samples, files: EventFiles, most: int, series_hours: int
) -> dict[str, EventVocabulary]:
    """Fewer votes need less noise. MEDS has fixed facts, which get a vote of their own."""
    votes = most if files.variable else min(most, len(files.values))
    kinds = TIMED if files.is_meds else KINDS
    timed = EventVocabulary(found, samples.timeline, kinds, most, votes, series_hours)
    fixed = replace(timed, series_hours=0, kinds=FIXED, votes_per_patient=min(most, FIXED_VOTES))
    return {"timed variables": timed} | ({"fixed facts": fixed} if files.is_meds else {})


def _joined(cohort: Cohort, encoded: Encoded) -> Cohort:
    return replace(
        cohort,
        features=np.hstack([cohort.features, encoded.features], dtype=np.float32),
        columns=[*cohort.columns, *encoded.columns],
        series=encoded.series,
    )


def _as_columns(cohort: Cohort, columns: Sequence[Column]) -> Cohort:
    """The model's features in the model's order."""
    place = {name: at for at, name in enumerate(cohort.feature_names)}
    return replace(
        cohort, features=cohort.features[:, [place[each.name] for each in columns]], columns=columns
    )
