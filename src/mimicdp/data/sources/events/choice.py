"""Which variables become features: the commonest, counted in the clear or by private votes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mimicdp.config.events import Kind
from mimicdp.data.cohort import Encoded, HourlySeries
from mimicdp.data.sources.events.features import encode
from mimicdp.data.sources.events.stored import EventRows, Scanned
from mimicdp.data.sources.events.timeline import Timeline
from mimicdp.data.sources.events.variables import FIXED, KINDS, TIMED, Variable, one_kind_each
from mimicdp.data.windows import run_starts

# A rarer variable teaches nothing, and its name could point to a patient.
FEWEST_PATIENTS = 20


@dataclass(frozen=True)
class EventVocabulary:
    """The variables of some kinds, for a release to choose from."""

    found: Scanned
    timeline: Timeline
    kinds: Sequence[Kind]
    most_names: int
    votes_per_patient: int
    series_hours: int

    def votes(self, owners: np.ndarray) -> dict[str, int]:
        """Each patient votes for their fixed facts, and then for what they have most events of."""
        variables = _stored_variables(self.found)
        eligible = np.array([each.kind in self.kinds for each in variables])
        fixed = np.array([each.kind in FIXED for each in variables])
        # The numbers of variables follow the order of the rows, so their names break ties.
        rank = np.argsort(sorted(range(len(variables)), key=variables.__getitem__))
        votes = np.zeros(len(variables), int)
        for patient, variable, events in _held(self.found, self.timeline):
            order = np.lexsort((rank[variable], -events, ~fixed[variable], patient))
            order = order[eligible[variable[order]]]
            place = np.arange(len(order)) - np.searchsorted(patient[order], patient[order])
            cast = variable[order[place < self.votes_per_patient]]
            votes += np.bincount(cast, minlength=len(votes))
        return {variables[each].ballot: int(votes[each]) for each in np.flatnonzero(votes)}

    def only(self, kept: np.ndarray) -> "EventVocabulary":
        return replace(self, timeline=self.timeline.only(kept))

    def encode(self, names: Sequence[str]) -> Encoded:
        variables = one_kind_each(map(Variable.from_ballot, names))
        encoded = encode(self.found, self.timeline, variables, self.series_hours)
        if encoded.series or not self.series_hours:
            return encoded
        # An empty series tells a release, before it has chosen any variable, that there is one.
        none = np.empty(0, np.int32)
        return encoded._replace(series=HourlySeries(none, none, np.empty((0, 0), np.float32), []))


def commonest(found: Scanned, timeline: Timeline, most: int) -> list[Variable]:
    """The timed variables that most patients have, and as many fixed ones. This is not private."""
    variables = _stored_variables(found)
    patients, events = np.zeros((2, len(variables)))
    for _, variable, count in _held(found, timeline):
        patients += np.bincount(variable, minlength=len(variables))
        events += np.bincount(variable, count, len(variables))
    everyone = len(np.unique(timeline.patient[timeline.record]))
    common = np.flatnonzero(patients >= min(FEWEST_PATIENTS, max(math.ceil(everyone / 2), 1)))
    rank = {variables[each]: (-patients[each], -events[each]) for each in common}
    ranked = sorted(one_kind_each(rank), key=rank.__getitem__)
    best = ([each for each in ranked if each.kind in kinds][:most] for kinds in (TIMED, FIXED))
    return sorted(each for some in best for each in some)


def _stored_variables(found: Scanned) -> list[Variable]:
    return [Variable(name, kind) for name in found.names for kind in KINDS]


def _held(found: Scanned, timeline: Timeline) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield patients, the variables that each has, and their numbers of events.

    Only patients with a sample on the timeline count, and each has one kind of every name.
    """
    width = len(found.names) * len(KINDS)
    patient_of = np.where(timeline.samples_per_record > 0, timeline.patient, -1)
    for bucket in found.buckets.read("Variables"):
        events = EventRows.of(bucket)
        pairs = patient_of[events.record] * width + events.variable
        pairs, counts = np.unique(pairs[pairs >= 0], return_counts=True)
        first_kind = run_starts(pairs // len(KINDS))
        yield *np.divmod(pairs[first_kind], width), counts[first_kind]
