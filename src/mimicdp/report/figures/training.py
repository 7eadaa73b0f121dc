"""Inside a training: the activations' shapes, and gradient norms."""

import numpy as np
import pandas as pd

from mimicdp.config.analyses import NOT_PRIVATE
from mimicdp.report.figures.canvas import Canvas
from mimicdp.report.figures.names import number, value_name
from mimicdp.report.figures.scales import use_log
from mimicdp.report.figures.style import GREY, GUIDE, Look, other_look
from mimicdp.report.figures.tables import Tables

SIGMOID = ["sigmoid_scale", "sigmoid_temperature", "sigmoid_offset"]
KNOWN_SIGMOIDS = {"Tanh": (2.0, 2.0, 1.0), "Logistic": (1.0, 1.0, 0.0)}
# The colours that the `activation` figure gives to the config's three activations.
RELU, TANH, TEMPERED = ({"color": other_look(index)["color"]} for index in range(3))
LOGISTIC: Look = {"color": GREY, "ls": ":"}
SHAPE_LOOKS = (RELU, TANH | {"ls": "--"}, LOGISTIC, TEMPERED | {"lw": 2})


def _best_sigmoid(tables: Tables) -> dict[str, tuple[float, ...]]:
    rows = tables.points("activation")
    best = tables.best(rows[rows.activation == "tempered_sigmoid"])
    return {"Best found": tuple(best[SIGMOID].iloc[0])} if len(best) else {}


def activation_shapes(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    sigmoids, x = KNOWN_SIGMOIDS | _best_sigmoid(tables), np.linspace(-4, 6, 201).round(2)
    curves = {"ReLU": np.maximum(x, 0)}
    for name, (scale, temperature, offset) in sigmoids.items():
        label = f"{name} ({scale:.3g}, {temperature:.3g}, {offset:.3g})"
        # The logistic function by way of tanh, which cannot overflow.
        curves[label] = scale * (1 + np.tanh(temperature * x / 2)) / 2 - offset
    (ax,) = canvas.panels()
    for (label, y), look in zip(curves.items(), SHAPE_LOOKS, strict=False):
        ax.plot(x, y, **look)
        canvas.key(label, look)
    ax.set(xlabel="Input x", ylabel="Activation", xlim=(x[0], x[-1]))
    canvas.note("A tempered sigmoid (s, T, o) is s · sigmoid(T x) − o.")
    if len(sigmoids) == len(KNOWN_SIGMOIDS):
        canvas.note("This run trained none.")
    return pd.DataFrame({"x": x, **curves}).melt("x", var_name="curve", value_name="y")


def gradient_norms(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    rows = tables.required("gradient_norms", "gradient_norms")
    (ax,) = canvas.panels()
    for index, (bound, line) in enumerate(rows.groupby("clipping_bound")):
        look = {"color": other_look(index)["color"]}
        # A norm of zero has no place on a log axis; the curve then starts above zero.
        ax.plot(line.norm[line.norm > 0], line["quantile"][line.norm > 0], **look)
        ax.plot([bound, bound], [0, 1], **GUIDE | look)
        canvas.key(f"C = {number(bound)}", look)
    canvas.key("Clipping bound C", GUIDE)
    ax.set(xlabel="Gradient norm before clipping", ylabel="Cumulative share", ylim=(0, 1.02))
    use_log(ax, "x")
    canvas.note(f"One seed. {NOT_PRIVATE}")
    return rows


def gradient_traces(tables: Tables, canvas: Canvas) -> pd.DataFrame:
    rows = tables.required("gradient_traces", "gradient_norms")
    (ax,) = canvas.panels()
    dashes = {True: "-", False: "--"}
    for (activation, private), line in rows.groupby(["activation", "private"]):
        look = RELU if activation == "relu" else TEMPERED
        ax.plot(line.step, line.norm, ls=dashes[private], **look)
        canvas.key(value_name(activation), look)
    for private, name in ((True, "Private"), (False, "Non-private")):
        canvas.key(name, {"color": GREY, "linestyle": dashes[private]})
    ax.set(xlabel="Training step", ylabel="Gradient norm, moving average")
    ax.set_ylim(bottom=0)
    canvas.note(f"One seed. {NOT_PRIVATE}")
    return rows
