"""A user's own model: planned without running it, checked, trained and stored."""

import copy
import sys
from pathlib import Path

import pytest
import torch
from helpers import examples, training, write_dataset
from torch import nn

from mimicdp.config.expansion import expand
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.settings import Settings
from mimicdp.config.training import corners
from mimicdp.core.errors import InputError
from mimicdp.data.dataset import load_dataset
from mimicdp.model.network import Network
from mimicdp.search.trial import run_trial
from mimicdp.training.examples import feature_splits
from mimicdp.training.loop import Training
from mimicdp.training.prediction import predict
from mimicdp.training.safety import check_model, check_studies

MODEL = "my_models:build"
SOURCE = """import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, inputs, outputs, hidden):
        super().__init__()
        self.first, self.last = nn.Linear(inputs, hidden), nn.Linear(hidden, outputs)
        {setup}

    def forward(self, x):
        h = self.first(x).relu()
        {forward}
        return self.last(h)

def build(inputs, outputs, hidden=6, centre=False):
    net = Net(inputs, outputs, hidden)
    net.centre = centre
    return net
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("my_models", None)


def write_model(forward="", setup=""):
    Path("my_models.py").write_text(SOURCE.format(forward=forward, setup=setup))


def studies(**settings):
    experiment = {"factor": "model", "values": ["mlp", MODEL], "settings": settings}
    config = Settings(source="synthetic", run="own", epsilons=1, experiments={"own": experiment})
    return [point.study for point in expand(config)]


def check(private=True):
    check_model(Hyperparameters(model=MODEL), examples().shape, private=private)


def test_editing_the_file_or_one_it_imports_renames_its_studies_alone_and_runs_nothing():
    Path("parts").mkdir()
    sources = {
        "my_models.py": "from parts import block\nraise SystemExit\n",
        "parts/block.py": "from .sizes import *\n",
        "parts/sizes.py": "SIZE = 1\n",
    }
    for name, text in sources.items():
        Path(name).write_text(text)
    seen = [studies()]
    for name, text in sources.items():
        Path(name).write_text(text + "EDIT = 1\n")
        seen.append(studies())
    assert [len({study.id for study in each}) for each in zip(*seen, strict=True)] == [1, 4]
    Path("other.py").write_text("EDIT = 1\n")
    Path("my_models.py").write_bytes(Path("my_models.py").read_bytes().replace(b"\n", b"\r\n"))
    assert studies() == seen[-1]


def test_arguments_are_fixed_or_searched_and_belong_to_the_users_model_alone():
    write_model()
    hidden = {"low": 4, "high": 32, "whole": True}
    mlp, own = studies(arguments={"hidden": hidden, "rate": "1e-3", "centre": False}, depth=3)
    assert mlp == studies(depth=3)[0]
    assert "depth" not in own.fixed
    largest = corners(own.fixed, own.space)[-1].arguments
    assert repr(largest) == "{'centre': False, 'hidden': 32, 'rate': 0.001}"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, r"needs the file my_models\.py"),
        ("def build(:", "not valid Python"),
        ("import absent_package", r"line 1 of my_models\.py: ModuleNotFoundError"),
        ("def make(): ...", "needs a function build"),
        ("def build(inputs): ...", "TypeError"),
        ("def build(inputs, outputs): ...", "returned NoneType"),
        ("import torch\nbuild = lambda i, o: torch.nn.Linear(i, o + 1)", r"shape \(7, 3\)"),
    ],
)
def test_a_broken_file_gets_its_cause(source, message):
    if source:
        Path("my_models.py").write_text(source)
    with pytest.raises(InputError, match=message):
        check(private=False)


@pytest.mark.parametrize(
    ("forward", "setup", "reason"),
    [
        ("h = h - h.mean(0)", "", "another row's output"),
        ("h = self.soft(h)", "self.soft = nn.Softmax(dim=0)", "another row's output"),
        ("h = h / h.max().detach().clamp(min=20)", "", "another row's output"),
        ("h = h - h.mean(0) * self.training", "", "another row's output"),
        ("h = h + (h.mean(0) - h.mean(0).detach())", "", "another row's"),
        ("h = h - h.mean(0) * (not self.training)", "", "in evaluation mode"),
        ("h = h / len(h)", "", "size or order"),
        ("h = nn.functional.dropout(h, 0.2, self.training) / len(h)", "", "size or order"),
        ("h = h + x @ self.first.weight.T", "", "differs from autograd's"),
        ("h = self.norm(h)", "self.norm = nn.BatchNorm1d(hidden)", "BatchNorm"),
        (
            "self.seen += x.sum()",
            "self.register_buffer('seen', torch.zeros(()), persistent=False)",
            "changes seen",
        ),
        ("h, self.old = h + self.old, h.detach().mean(0)", "self.old = 0", "earlier batch"),
    ],
)
def test_a_model_that_voids_the_guarantee_is_refused_only_under_privacy(forward, setup, reason):
    write_model(forward, setup)
    with pytest.raises(InputError, match=f"is refused: .*{reason}"):
        training(examples(), model=MODEL)
    assert training(examples(), model=MODEL, private=False, epochs=1).run().steps == 5


@pytest.mark.parametrize("private", [True, False])
@pytest.mark.parametrize("ending", ["y.sigmoid()", "y.softmax(1)", "1 / (1 + (-y).exp())"])
def test_a_model_that_returns_probabilities_is_refused(ending, private):
    write_model(f"y = self.last(h); return {ending}")
    with pytest.raises(InputError, match="Remove the final sigmoid"):
        check(private)


SOUND = [
    ("h = h.sigmoid()", "nn.init.zeros_(self.last.weight); nn.init.constant_(self.last.bias, .5)"),
    ("h = self.drop(h)", "self.drop = nn.Dropout(0.3)"),
    ("h = h + self.norm(h).softmax(1)", "self.norm = nn.LayerNorm(hidden)"),
    ("h = self.again(self.again(h).tanh())", "self.again = nn.Linear(hidden, hidden)"),
    ("h = self.conv(h[:, None]).mean(1)", "self.conv = nn.Conv1d(1, 2, 3, padding=1)"),
    ("h = h * self.gate", "self.gate = nn.Parameter(torch.ones(hidden))"),
    ("h = h + self.shift", "self.register_buffer('shift', torch.rand(hidden))"),
    ("", "self.first.requires_grad_(False)"),
]


@pytest.mark.parametrize(("forward", "setup"), SOUND)
def test_a_sound_model_trains_reproducibly_and_reloads_without_its_file(forward, setup):
    write_model(forward, setup)
    data = examples(dtype=torch.float32)
    run, again = (training(data, model=MODEL, epochs=1).run() for _ in range(2))
    assert torch.equal(run.engine.weights, again.engine.weights)
    (model,) = run.models()
    for start, end in zip(run.initial[0].parameters(), model.parameters(), strict=True):
        assert torch.equal(start, end.cpu()) != start.requires_grad
    source = {}
    exec(Path("my_models.py").read_text(), source)
    Path("my_models.py").write_text("raise SystemExit")
    network = Network(run.settings, data.shape, copy.deepcopy(model).cpu())
    stored = network.described(), network.arrays()
    loaded = Network.from_stored(*stored, source["build"]).module.to(data.y)
    assert predict(loaded, data).probabilities == pytest.approx(predict(model, data).probabilities)
    with pytest.raises(InputError, match="holds no code"):
        Network.from_stored(*stored, None)
    with pytest.raises(InputError, match="other layers"):
        Network.from_stored(*stored, nn.Linear)


def test_a_users_copy_of_the_mlp_trains_as_the_fused_engine_does():
    write_model()
    own, ours = (training(examples(), model=model).run() for model in (MODEL, "mlp"))
    torch.testing.assert_close(own.engine.weights, ours.engine.weights, rtol=1e-5, atol=1e-6)


def test_the_check_before_the_studies_tries_each_choice_and_notices_a_later_edit(tmp_path):
    write_dataset(tmp_path / "data")
    write_model("h = h - h.mean(0) * self.centre")
    sound = studies(arguments={"hidden": {"low": 2, "high": 9, "whole": True}})
    check_studies(sound, tmp_path)
    with pytest.raises(InputError, match=r"with \{'centre': True\} is refused"):
        check_studies(studies(arguments={"centre": {"choices": [False, True]}}), tmp_path)
    write_model()
    with pytest.raises(InputError, match="changed after"):
        check_studies(sound, tmp_path)


def test_an_edit_during_a_trial_never_reaches_its_networks(tmp_path, monkeypatch):
    write_dataset(tmp_path / "data")
    write_model()
    study = studies(epochs=1)[1].changed(seeds=(0, 1), epsilon=None)
    data = feature_splits(load_dataset(tmp_path / "data"), torch.device("cpu"))
    settings = Hyperparameters(**study.fixed)
    expected = run_trial(study, settings, data, [])[0].val_loss

    def trial_with(*edits):
        """The file is rewritten as each seed starts to train."""
        waiting, run = list(edits), Training.run
        with monkeypatch.context() as patch:
            patch.setattr(Training, "run", lambda self: (write_model(waiting.pop(0)), run(self))[1])
            return run_trial(study, settings, data, [])[0].val_loss

    assert trial_with("h = -h", "") == expected
    with pytest.raises(InputError, match="changed after"):
        trial_with("", "h = -h")
    with pytest.raises(InputError, match="changed after"):
        run_trial(study, settings, data, [])
