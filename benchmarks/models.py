"""A private step of a user's model, the LSTM and the CNN, and a step of a release."""

from collections.abc import Iterator
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import torch
from torch import nn

from benchmarks.step import ours, peer
from benchmarks.timing import DEVICE, Runner, medians, random_examples
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.privacy.ledger import Ledger
from mimicdp.privacy.plan import Plan
from mimicdp.training.examples import Examples
from mimicdp.training.invented import invented_examples
from mimicdp.training.models import lstm
from mimicdp.training.network.secret_training import SecretTraining
from mimicdp.training.sampling import PatientRows

OWN = "benchmarks.models:two_layers"
PHYSIONET_FEATURES, ROWS = 1561, 4000
# The settings, and the hours of every stay. Without those, the lengths vary as MIMIC's do.
CASES: dict[str, tuple[dict, int | None]] = {
    "own/64": ({"model": OWN, "batch_size": 64}, None),
    "own/512": ({"model": OWN, "batch_size": 512}, None),
    "own_layer_norm/512": ({"model": OWN, "batch_size": 512, "arguments": {"norm": True}}, None),
    "lstm16_48h/256": ({"model": "lstm", "width": 16, "batch_size": 256}, 48),
    "lstm32_48h/64": ({"model": "lstm", "width": 32, "batch_size": 64}, 48),
    "lstm64_48h/256": ({"model": "lstm", "width": 64, "batch_size": 256}, 48),
    "lstm64_varied/64": ({"model": "lstm", "width": 64, "batch_size": 64}, None),
    "lstm256_varied/32": ({"model": "lstm", "width": 256, "batch_size": 32}, None),
    "cnn/128": ({"model": "cnn", "batch_size": 128}, None),
}
RELEASE_CASES = {
    **{f"default/{size}": ({"batch_size": size}, None) for size in (32, 512, 2048)},
    **{name: CASES[name] for name in ("own/512", "lstm32_48h/64")},
}
SLOWEST = "lstm256_varied/32"  # Opacus takes many seconds for a step of it


def two_layers(inputs: int, outputs: int, norm: bool = False) -> nn.Module:
    middle = nn.LayerNorm(64) if norm else nn.Identity()
    return nn.Sequential(nn.Linear(inputs, 64), middle, nn.GELU(), nn.Linear(64, outputs))


def _data(settings: Hyperparameters, hours: int | None) -> Examples:
    data = invented_examples(DEVICE, settings.kind.inputs, rows=ROWS, features=PHYSIONET_FEATURES)
    if not hours:
        return data
    return replace(data, x=replace(data.x, lengths=torch.full_like(data.x.lengths, hours)))


def _unsorted(runner: Runner) -> Runner:
    """With every stay padded to the sample's longest."""
    return patch.object(lstm, "HOUR_OVERHEAD", 10**9)(runner)


def measure() -> Iterator[dict]:
    for name, (given, hours) in CASES.items():
        settings = Hyperparameters(**given)
        data = _data(settings, hours)
        runners = {"ours": ours(settings, data), "non_private": peer(settings, data, "non_private")}
        if settings.model == "lstm" and not hours:
            runners["non_private_unsorted"] = _unsorted(peer(settings, data, "non_private"))
        if name != SLOWEST:
            modes = ["opacus_default", *["opacus_ghost"] * settings.kind.own]
            runners |= {mode: peer(settings, data, mode) for mode in modes}
        times = medians(runners, rounds=6)
        for contender in list(runners)[1:]:
            seconds = {"ours_seconds": times["ours"], "peer_seconds": times[contender]}
            yield {"case": f"model/{name}", "peer": contender, **seconds}


def released(settings: Hyperparameters, data: Examples) -> Runner:
    ledger, size = Ledger(rho=1e9, order=2), settings.batch_size
    data = replace(data, patients=PatientRows(np.arange(len(data))))
    plan = Plan(size / len(data), size, steps=2**30)
    training = SecretTraining(settings, plan, data, ledger, ledger.rho)
    return lambda count: training.run((training.steps + count) / plan.steps)


def measure_release() -> Iterator[dict]:
    """A release trains on the CPU, so there is nothing to compare with a GPU's research step."""
    for name, (given, hours) in RELEASE_CASES.items() if DEVICE.type == "cpu" else ():
        settings = Hyperparameters(**given)
        data = random_examples() if settings.model == "mlp" else _data(settings, hours)
        times = medians({"ours": released(settings, data), "research": ours(settings, data)})
        seconds = {"ours_seconds": times["ours"], "peer_seconds": times["research"]}
        yield {"case": f"release/{name}", "peer": "research_step", **seconds}
