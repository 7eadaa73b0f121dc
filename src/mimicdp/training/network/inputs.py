"""What a released network reads: the private standard scores, of the features or of the series."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from mimicdp.core.columns import Column
from mimicdp.data.cohort import Cohort
from mimicdp.data.private.preparation import Prepared, measured_columns
from mimicdp.data.sources.events.variables import Variable
from mimicdp.data.transform import Transform
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.sums import Vectors, whole_numbers
from mimicdp.training.additive.inputs import GRID, private_mean
from mimicdp.training.sequences import Observations, Sequences

HOURLY_LIMIT = 4.0  # single hours vary more than the stays' means, whose scale they are given
COUNT_WEIGHT = 0.5


def inputs_of(cohort: Cohort, transform: Transform, hourly: bool) -> Tensor | Sequences:
    if not hourly:
        return torch.from_numpy(transform.apply(cohort.features))
    assert cohort.series is not None
    hours = Observations(cohort.series.stay, cohort.series.hour, cohort.series.values)
    return hours.sequences(len(cohort), transform, torch.device("cpu"))


def series_transform(prepared: Prepared) -> Transform:
    """Each variable takes the centre and the scale that were found for its mean over a stay."""
    assert prepared.cohort.series is not None
    variables, found = prepared.cohort.series.variables, prepared.transform
    measured = measured_columns(found.columns)
    # The last position is for a variable without a scale, of which only the mask is read.
    at = [measured.get((_variable_of(name), False), -1) for name in variables]
    centre, factor = (np.append(each, 0)[at] for each in (found.centre, found.factor))
    transform = Transform.linear(
        [Column(name, "numeric", name) for name in variables], centre, factor
    )
    return replace(transform, limit=np.full(len(variables), HOURLY_LIMIT))


def _variable_of(hourly_name: str) -> str:
    """A series of a user's events names its variables as `pulse|hour|last`."""
    variable = Variable.behind(Column.numeric(hourly_name))
    return variable.name if variable else hourly_name


def centred(prepared: Prepared, ledger: Ledger, rho: float) -> Transform:
    """Move the counts and indicators, whose scores are never negative, to a mean of about 0.

    What all rows have in common would otherwise use up much of each one's clipped gradient.
    """
    transform, features = prepared.transform, prepared.cohort.features
    kinds = np.array([column.kind for column in transform.columns], object)
    if not len(moved := np.flatnonzero((kinds != "numeric") & (transform.factor != 0))):
        return transform
    scores = (np.nan_to_num(transform.scores(features, index)) for index in moved.tolist())
    vectors = Vectors(
        np.array([whole_numbers(GRID * each) for each in scores]).T, prepared.patients
    )
    centre = transform.centre.copy()
    centre[moved] += (
        private_mean(vectors, prepared.counts, ledger, rho) / GRID / transform.factor[moved]
    )
    return replace(
        transform,
        centre=centre,
        factor=transform.factor * np.where(kinds == "count", COUNT_WEIGHT, 1),
    )
