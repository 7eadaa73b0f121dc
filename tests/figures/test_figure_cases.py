"""The files, the style, and runs that are small, large, unfinished or oddly named."""

import itertools
import math
import subprocess
import sys
from pkgutil import resolve_name

import numpy as np
import pytest
from figures.constructed import EXPERIMENTS, Constructed, tables_for

from mimicdp.config.settings import Plot
from mimicdp.evaluation.formats import read_csv
from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.catalogue import FIGURES
from mimicdp.report.figures.drawing import write_figure
from mimicdp.report.figures.style import epsilon_look
from mimicdp.report.figures.tables import NothingToDraw

EIGHT = (0.1, 0.5, 1, 2, 3, 4, 9, 20)


def test_files_are_complete_and_repeatable(tmp_path):
    folder, versions = Constructed().write(tmp_path), []
    for _ in range(2):
        write_figure("depth", tables_for("depth", folder), Plot(dpi=100))
        versions.append({path.name: path.read_bytes() for path in (folder / "figures").iterdir()})
    files = versions[0]
    assert files == versions[1] and set(files) == {
        f"depth.{kind}" for kind in ("png", "pdf", "csv")
    }
    assert int.from_bytes(files["depth.png"][16:20]) == 340
    assert b"/FontFile2" in files["depth.pdf"]
    assert (
        b"CreationDate" not in files["depth.pdf"] and b"/Subtype /Image" not in files["depth.pdf"]
    )
    table = read_csv(folder / "figures" / "depth.csv")
    assert list(table.dataset) == ["Ward 7"] * 6 and table.test_auc.max() == pytest.approx(0.79)


def test_drawing_loads_no_heavy_library():
    code = "import sys, mimicdp.report.figures.drawing, mimicdp.report.page; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert not {b"torch", b"optuna", b"sklearn", b"seaborn", b"scipy"} & set(loaded.split())


def test_epsilons_keep_their_looks_apart_and_across_runs():
    looks = [epsilon_look(epsilon, EIGHT) for epsilon in (*EIGHT, math.inf)]
    assert len({look["color"] for look in looks}) == len({look["marker"] for look in looks}) == 9
    assert all(epsilon_look(each, [each]) == epsilon_look(each, EIGHT) for each in (1, 2, 4, 9))


def test_synthetic_data_is_marked_and_real_data_is_not(drawn):
    tables = Constructed()
    tables.info["data"]["synthetic"] = True
    assert "SYNTHETIC DATA: Ward 7" in drawn("depth", tables).text
    real = drawn("depth").text
    assert "Data: Ward 7" in real and "SYNTHETIC" not in real


def test_with_no_tables_every_figure_says_why_it_is_empty(tmp_path):
    tables = Constructed()
    tables.tables = {}
    tables.write(tmp_path)
    for name, painter in ((name, each.draw) for name, each in FIGURES.items() if each.draw):
        with pytest.raises(NothingToDraw, match=r"^Nothing to draw: .*\.$"):
            resolve_name(f"mimicdp.report.figures.{painter}")(
                tables_for(name, tmp_path), Canvas(Plot())
            )
    write_figure("audit", tables_for("audit", tmp_path), Plot(dpi=50))
    assert len(list((tmp_path / "figures").iterdir())) == 3
    assert (tmp_path / "figures" / "audit.csv").read_text() == "dataset\n"


def test_experiments_left_out(drawn):
    tables = Constructed(experiments={name: EXPERIMENTS[name] for name in ("width", "batch_size")})
    assert "the experiment depth was not run" in drawn("depth", tables).text
    assert set(drawn("architecture_sensitivity", tables).numbers.experiment) == {"width"}


def test_failed_points_are_marked_and_never_scored(drawn):
    tables = Constructed().fail("experiment == 'width'")
    tables.fail("epsilon == 1 and value in ['2', 'prv']").fail("value == '6'", "diverged")
    figure = drawn("depth", tables)
    assert list(figure.numbers.test_auc.isna()) == [False, False, True, False, True, True]
    assert np.isnan(figure.marked("o")[0].get_ydata()[1:]).all()
    assert (len(figure.marked("x")), len(figure.marked("+"))) == (1, 2)
    # The marks of both epsilons are stacked, below the end of the axis line.
    first, second = (line.get_ydata()[0] for line in figure.marked("+"))
    (bottom, top), (start, _) = (
        figure.axes[0].get_ylim(),
        figure.axes[0].spines["left"].get_bounds(),
    )
    assert 0 < first < second < (start - bottom) / (top - bottom)
    assert {"Infeasible (no score)", "Diverged (no score)"} <= set(figure.legend)
    assert len(drawn("accountant", tables).marked("x")) == 1
    assert drawn("noise_clipping", tables).numbers.clipping_bound.isna().sum() == 1
    assert "No score at ε = 1 for σ = 2." in drawn("noise_runtime", tables).text
    assert "every point of the experiment width is infeasible" in drawn("width", tables).text


def test_one_epsilon_one_seed_and_one_label(drawn):
    tables = Constructed(epsilons=(3,), labels=("Death",), seeds=1)
    for name in ("activation", "recipe", "ablation", "per_task_strict"):
        figure = drawn(name, tables)
        assert "Test AUC-ROC" in figure.text and "acro" not in figure.text
        assert name == "per_task_strict" or "One seed, so no spread is shown." in figure.text


def test_a_label_without_an_auc_keeps_its_row(drawn):
    tables = Constructed()
    auc = tables.tables["auc"]
    auc.loc[auc.task == "Shock", ["auc", "low", "high"]] = np.nan
    figure = drawn("per_task_loose", tables)
    assert "Shock" in figure.text and "One class in the test split (no score)" in figure.legend


def test_without_a_plain_mlp_the_best_on_validation_stands_in(drawn):
    tables = Constructed()
    auc = tables.tables["auc"]
    auc.loc[auc.model == "mlp_eps1", "family"] = "mlp_extended"
    assert "mlp_layer_norm_eps1" in set(drawn("per_task_strict", tables).numbers.model)


@pytest.mark.parametrize(("plain", "tuned"), [(2, 1), (1, 2)])
def test_the_better_on_validation_of_the_plain_and_the_tuned_mlp_is_the_baseline(
    drawn, plain, tuned
):
    tables, other = Constructed(), "mlp_layer_norm_non_private"
    auc = tables.tables["auc"]
    auc.loc[auc.model == "mlp_non_private", "selection_rank"] = plain
    auc.loc[auc.model == other, ["family", "selection_rank"]] = "mlp_extended", tuned
    winner = other if tuned == 1 else "mlp_non_private"
    assert set(drawn("per_task_loose", tables).numbers.model) == {winner, "mlp_eps9"}


def test_a_new_experiment_gets_a_figure_in_which_its_text_stays_text(drawn):
    experiments = {
        "non_private": ("learning_rate", "1e-05 0.001 0.1", ["_hidden", r"$\frac$"]),
        "mine": (None, r"_first $\second$", ["small", "large"]),
    }
    tables = Constructed(experiments=experiments)
    curves = drawn("non_private", tables)
    assert curves.legend == ["_hidden", r"$\frac$"]
    assert curves.axes[0].get_xlabel() == "Learning rate, log scale"
    dots = drawn("mine", tables)
    assert [ax.get_title("left") for ax in dots.axes] == ["small", "large"]
    assert r"$\second$" in dots.text


def visible_texts(figure):
    yield from (text for text in figure.texts if text.get_text())
    yield from figure.legends
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = [t.label1 for t in axis.get_major_ticks() if low <= t.get_loc() <= high]
            yield from (t for t in (*ticks, axis.label) if t.get_visible() and t.get_text())


@pytest.mark.parametrize("name", ["runtime", "hyperparameter_sensitivity", "baselines"])
def test_at_full_size_no_text_overlaps_or_is_cut_off(drawn, name):
    experiments = {
        "runtime": ("max_seconds", "0.25 0.5 1 2 5 10 20 30 40 50 60 70 80 90 100", [""]),
        "clipping_bound": ("clipping_bound", "0.001 0.01 0.1 0.3 0.7 0.9 1 1.2 2 5 10", [""]),
        "batch_size": ("batch_size", "32 64 128 256 512 1024 2048 3000 full", [""]),
    }
    labels = [f"Condition {n} " + "of a long kind " * (n % 6) for n in range(25)]
    tables = Constructed(EIGHT, labels, experiments=experiments)
    tables.info["label"] = "Ward 7 (trials selected on the test split; partial: 10 of 400 studies)"
    figure = drawn(name, tables).canvas.figure
    figure.draw_without_rendering()
    boxes = [each.get_window_extent() for each in visible_texts(figure)]
    assert len(boxes) > 12
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    panels = [ax.bbox for ax in figure.axes]
    assert not any(box.overlaps(panel) for box in boxes for panel in panels)


def test_the_arguments_of_a_users_model_can_be_sliced(drawn):
    tables = Constructed()
    trials = tables.tables["trials"]
    trials["arguments"] = [f'{{"hidden": {16 + n}, "gated": true}}' for n in trials.trial]
    tables.tables["studies"]["searched"] = "arguments.hidden arguments.gated"
    figure = drawn("search_slices", tables)
    assert figure.numbers["arguments.hidden"].tolist() == [16, 17, 18, 19]
    assert figure.axes[0].get_xlabel() == "Hidden" and "True" in figure.text
