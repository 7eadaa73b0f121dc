"""How well saved models do on a labelled file, such as another hospital's."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

from mimicdp.commands.scoring import add_scoring_arguments, open_model, read_input
from mimicdp.core.errors import InputError
from mimicdp.core.files import create_all, refuse_existing
from mimicdp.data.cohort import Cohort, has_both_classes
from mimicdp.data.new_values import unlike_training
from mimicdp.data.splits import SPLITS
from mimicdp.evaluation.assessment import assess
from mimicdp.evaluation.formats import csv_text
from mimicdp.model.model import Model
from mimicdp.report.evaluation_page import Evaluated, evaluation_page, overall

USUAL_SUBGROUPS = re.compile(r"sex|gender|age|race|ethnicity")


def add_arguments(parser: ArgumentParser) -> None:
    add_scoring_arguments(parser)
    parser.add_argument(
        "--beside", type=Path, nargs="+", action="extend", default=[], metavar="MODEL",
        help="more models of the same labels, to score on the same input",
    )  # fmt: skip
    parser.add_argument(
        "--subgroups", nargs="*", action="extend", metavar="COLUMN",
        help="default: sex, age and ethnicity, where the model or its source has them",
    )  # fmt: skip
    parser.add_argument("--split", choices=SPLITS, help="only this split of a built-in source")
    parser.add_argument(
        "--output", type=Path, metavar="NAME",
        help="write NAME.csv and NAME.html; default: MODEL-on-INPUT, in this folder",
    )  # fmt: skip


def run(arguments: Namespace) -> str:
    table_path, page_path = _outputs(arguments)
    paths = dict.fromkeys([arguments.model, *arguments.beside])
    models = {str(path): open_model(path, arguments.build) for path in paths}
    first = models[str(arguments.model)]
    for name in (name for name, model in models.items() if model.labels != first.labels):
        raise InputError(f"{name} predicts other labels than {arguments.model}. Evaluate it apart.")
    subgroups = _usual_subgroups(first) if arguments.subgroups is None else arguments.subgroups
    found = [_evaluated(name, model, arguments, subgroups) for name, model in models.items()]
    table = pd.concat([each.table for each in found], ignore_index=True)
    page = evaluation_page(found, arguments.input.absolute().name, arguments.split)
    create_all({table_path: csv_text(table).encode(), page_path: page.encode()})
    return (
        f"{tabulate(overall(found), 'keys', showindex=False, disable_numparse=True)}\n"
        f"Wrote {table_path} and {page_path}. No privacy guarantee covers these figures."
    )


def _outputs(arguments: Namespace) -> tuple[Path, Path]:
    usual = f"{arguments.model.stem}-on-{arguments.input.absolute().name.partition('.')[0]}"
    name = re.sub(r"\.(csv|html)$", "", str(arguments.output or usual))
    paths = Path(f"{name}.csv"), Path(f"{name}.html")
    for path in paths:
        refuse_existing(path)
    return paths


def _usual_subgroups(model: Model) -> list[str] | None:
    """None stands for those that the source brings."""
    columns = (each for each in model.transform.columns if each.window is None)
    usual = [*dict.fromkeys(c.variable for c in columns if USUAL_SUBGROUPS.fullmatch(c.variable))]
    return usual if model.reading.source == "table" else None


def _evaluated(
    name: str, model: Model, arguments: Namespace, subgroups: list[str] | None
) -> Evaluated:
    cohort = _in_split(read_input(model, arguments, labelled=True, subgroups=subgroups), arguments)
    labels = cohort.labels.astype(np.float32)
    if not has_both_classes(labels).any():
        raise InputError(
            f"No label has both classes in {arguments.input}, so there is nothing to measure. "
            "`mimicdp predict` scores rows without labels."
        )
    risks, patients = model.risks(cohort), cohort.owners
    table = assess(
        labels, risks, model.labels, patients=patients, groups=_groups(cohort, subgroups)
    )
    table.insert(0, "model", name)
    table["synthetic"] = model.synthetic or cohort.synthetic
    unlike = unlike_training(model.transform, cohort)
    return Evaluated(name, model, table, unlike, cohort.identified_by == "patient")


def _groups(cohort: Cohort, names: list[str] | None) -> dict[str, np.ndarray]:
    if unknown := [name for name in names or () if name not in cohort.groups]:
        known = ", ".join(cohort.groups) or "none"
        raise InputError(f"--subgroups: the input has no {unknown[0]!r}. It has {known}.")
    return {name: cohort.groups[name] for name in (cohort.groups if names is None else names)}


def _in_split(cohort: Cohort, arguments: Namespace) -> Cohort:
    if arguments.split is None:
        return cohort
    if not (kept := (cohort.stays["split"] == arguments.split).to_numpy()).any():
        raise InputError(
            f"{arguments.input} has no {arguments.split} split. Save the rows to score in a file "
            "of their own, and leave out --split."
        )
    return cohort.only(kept)
