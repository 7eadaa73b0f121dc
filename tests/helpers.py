import numpy as np
import torch

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.core.columns import Column
from mimicdp.core.files import read_json
from mimicdp.data.cohort import Cohort, Funnel, HourlySeries, stay_table
from mimicdp.data.store import store
from mimicdp.privacy.plan import make_plan
from mimicdp.training.examples import Examples
from mimicdp.training.loop import Training
from mimicdp.training.model import Shape

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def examples(rows=60, inputs=7, outputs=3, *, multiclass=False, device=DEVICE, dtype=torch.float64):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rows, inputs)) * generator.lognormal(size=(rows, 1))
    signal = x[:, :outputs] + generator.normal(size=(rows, outputs))
    y = np.eye(outputs)[signal.argmax(1)] if multiclass else signal > 0
    x, y = (torch.tensor(each, dtype=dtype).to(device) for each in (x, y))
    return Examples(x, y, Shape(inputs, outputs, multiclass))


def training(data, seeds=(0,), *, private=True, stream=0, observer=None, **settings):
    usual = {"width": 6, "batch_size": 12, "epochs": 4, "learning_rate": 0.02}
    settings = Hyperparameters(**{**usual, "weight_decay": 0.01, "clipping_bound": 0.4, **settings})
    plan = make_plan(settings, rows=len(data), epsilon=None, delta=1e-5 if private else None)
    return Training(settings, plan, data, seeds, stream, observer)


def write_dataset(folder, rows=400):
    """Invented stays with two labels and an hourly series, two for each patient. Returns the id."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rows, 5))
    labels = x[:, :2] + generator.normal(size=(rows, 2)) > 0.5
    x[generator.random(x.shape) < 0.1] = np.nan
    split = np.repeat(["train", "val", "test"], [rows * 3 // 5, rows // 5, rows // 5])
    stays = stay_table([f"s{n:05}" for n in range(rows)], split, patient=np.arange(rows) // 2)
    hours = np.tile([0, 2], rows)
    series = HourlySeries(np.arange(rows).repeat(2), hours, x[:, :4].reshape(-1, 2), ["u", "v"])
    funnel = Funnel(folder)
    funnel.record("rows", rows)
    found = Cohort(
        "",
        stays,
        x,
        [*map(Column.numeric, "abcde")],
        labels,
        ["sick", "dead"],
        funnel,
        series=series,
    )
    store(found, folder, name="Synthetic stays", warnings=[])
    return read_json(folder / "dataset.json")["id"]
