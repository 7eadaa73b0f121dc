"""How far each experiment has come. It only reads, so it is safe beside a running workflow."""

import math
from argparse import ArgumentParser, Namespace
from itertools import groupby

from tabulate import tabulate

from mimicdp.commands.options import add_config_flags, read_settings
from mimicdp.commands.text import duration
from mimicdp.config.expansion import Point, trials_needed
from mimicdp.evaluation.results import Results
from mimicdp.evaluation.study_tables import mean
from mimicdp.search.progress import Progress

RECENT_TRIALS = 50  # a search drifts towards longer trainings


def add_arguments(parser: ArgumentParser) -> None:
    add_config_flags(parser)


def run(arguments: Namespace) -> str:
    settings = read_settings(arguments)
    if not (settings.results_dir / "data" / "dataset.json").exists():
        return (
            f"Nothing has run in {settings.results_dir} yet. `mimicdp estimate` predicts the cost."
        )
    results = Results(settings, partial=True)
    experiments = {
        name: list(points) for name, points in groupby(results.planned, lambda p: p.experiment)
    }
    pilot_points = list(trials_needed([p.pilot for p in results.planned if p.pilot]).values())
    experiments = ({"(pilots)": pilot_points} if pilot_points else {}) | experiments
    everything = [*pilot_points, *results.planned]
    overall = _pace(results, everything)
    rows = [_row(name, results, points, overall) for name, points in experiments.items()]
    rows.append(_row("all", results, everything, overall))
    rows[-1][3] = ""
    headers = ["experiment", "studies", "trials", f"best {settings.select_on} score", "time left"]
    note = "Time left is for one core or GPU: divide by the jobs that run side by side."
    if any(point.final_seeds for point in everything):
        note += " A final seed counts as a trial."
    return f"{results.overview.label}\n{tabulate(rows, headers, disable_numparse=True)}\n{note}"


def _pace(results: Results, points: list[Point]) -> float:
    return mean([each.seconds for p in points for each in results.outcomes(p)[-RECENT_TRIALS:]])


def _row(name: str, results: Results, points: list[Point], overall: float) -> list[str]:
    studies = list(trials_needed(points).values())
    progress = [Progress(point.task, results.folder) for point in studies]
    done, wanted = [each.done for each in progress], [each.wanted for each in progress]
    usual, left = _first_known(_pace(results, studies), overall), 0.0
    for point, count, total in zip(studies, done, wanted, strict=True):
        if count < total:
            left += (total - count) * _first_known(_pace(results, [point]), usual)
    scores = [best.score for best in map(results.best, studies) if best]
    return [
        name,
        f"{sum(map(results.is_finished, studies))}/{len(studies)}",
        f"{sum(done)}/{sum(wanted)}",
        f"{max(scores):.4f}" if scores else "",
        duration(left),
    ]


def _first_known(pace: float, fallback: float) -> float:
    return fallback if math.isnan(pace) else pace
