"""A run's tables, as the figures ask for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from mimicdp.evaluation.formats import read_csv
from mimicdp.evaluation.overview import Overview
from mimicdp.report.figures.names import metric_name
from mimicdp.report.figures.style import Look, epsilon_look

SELECTION = "selection_score"  # the column by which trials and studies are ranked


class NothingToDraw(Exception):
    """Its message is the sentence that stands in for the figure."""


@dataclass
class Tables:
    folder: Path
    # Each table that the figure may read, as the files under `folder` that together hold it.
    files: Mapping[str, Sequence[str]]
    info: Overview

    def read(self, name: str) -> pd.DataFrame:
        parts = [read_csv(self.folder / file).drop(columns="dataset") for file in self.files[name]]
        filled = [part for part in parts if len(part)] or parts[:1] or [pd.DataFrame()]
        return pd.concat(filled, ignore_index=True)

    def required(self, name: str, source: str) -> pd.DataFrame:
        table = self.read(name)
        if table.empty:
            raise self.missing(source)
        return table

    def missing(self, source: str) -> NothingToDraw:
        reason = "has not finished or was not run" if self.info.partial else "was not run"
        return NothingToDraw(f"Nothing to draw: {source} {reason}.")

    @property
    def labels(self) -> list[str]:
        return list(self.info.data.labels)

    @property
    def metric(self) -> str:
        return metric_name(self.labels)

    @property
    def score_name(self) -> str:
        return f"Test {self.metric}"

    @property
    def selection_split(self) -> str:
        return self.info.select_on

    def look(self, epsilon: float) -> Look:
        return epsilon_look(epsilon, list(self.info.epsilons))

    @cached_property
    def studies(self) -> pd.DataFrame:
        return _scored(self.required("studies", "an experiment that this figure needs"))

    @cached_property
    def _trials(self) -> pd.DataFrame:
        return _scored(self.read("trials").drop_duplicates(["study", "trial"]))

    def trials(self, point: Any) -> pd.DataFrame:
        """A shared study can hold more trials than this row of `studies` asked for."""
        trials = self._trials
        return trials[(trials.study == point.study) & (trials.trial < point.trials)]

    def points(self, *experiments: str) -> pd.DataFrame:
        """The rows of `studies` for these experiments; at least one of them has a score."""
        rows = self.studies[self.studies.experiment.isin(experiments)]
        source = "the experiment " + " or ".join(experiments)
        if rows.empty:
            raise self.missing(source)
        if rows.test_auc.isna().all():
            reasons = " or ".join(sorted(set(rows.status)))
            raise NothingToDraw(f"Nothing to draw: every point of {source} is {reasons}.")
        return rows.assign(variant=rows.variant.astype(object).fillna(""))

    def best_variants(self, *experiments: str) -> pd.DataFrame:
        """`points`, with one row for each value and epsilon."""
        rows = self.points(*experiments).sort_values(SELECTION, ascending=False, kind="stable")
        return rows.drop_duplicates(["experiment", "value", "epsilon"]).sort_index()

    def best(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The best row, or no row if none has a score."""
        return rows.dropna(subset=SELECTION).nlargest(1, SELECTION)


def _scored(rows: pd.DataFrame) -> pd.DataFrame:
    """Only what was trained keeps a score, and each score gets its range over seeds."""
    trained = rows.status == "trained"
    test, score = (rows[name].astype(float).where(trained) for name in ("test_auc", SELECTION))
    return rows.assign(
        test_auc=test,
        selection_score=score,
        low=test - rows.test_auc_sd,
        high=test + rows.test_auc_sd,
        status=rows.status.mask(trained & test.isna(), "without an AUC"),
    )
