"""A whole trial, against the usual way of writing one."""

from collections.abc import Iterator

import torch
from opacus import PrivacyEngine
from sklearn.metrics import roc_auc_score
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.timing import DEVICE, HELD_OUT, medians, random_examples
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.study import Study
from mimicdp.privacy import accounting
from mimicdp.search.trial import run_trial
from mimicdp.training.examples import Splits
from mimicdp.training.model import build_model

SETTINGS = Hyperparameters(noise_multiplier=2, epochs=1, batch_size=512, weight_decay=0.001)
STUDY = Study(data="", code="", seeds=(0,), fixed={}, space={}, delta=1e-5, epsilon=9)


def ours(data: Splits) -> None:
    accounting._remembered.cache_clear()  # a real trial has new settings
    run_trial(STUDY, SETTINGS, data, [])


def usual(data: Splits) -> None:
    model = build_model(SETTINGS, data.train.shape, seed=0, private=True).to(DEVICE)
    rows = TensorDataset(data.train.x.cpu(), data.train.y.cpu())
    engine = PrivacyEngine(accountant="rdp")
    model, optimizer, loader = engine.make_private(
        module=model,
        optimizer=torch.optim.Adam(model.parameters(), weight_decay=0.001),
        data_loader=DataLoader(rows, batch_size=512),
        noise_multiplier=2,
        max_grad_norm=1,
    )
    for _ in range(SETTINGS.epochs):
        for x, y in loader:
            optimizer.zero_grad()
            torch.nn.BCEWithLogitsLoss()(model(x.to(DEVICE)), y.to(DEVICE)).backward()
            optimizer.step()
        with torch.no_grad():
            roc_auc_score(data.val.y.cpu(), model(data.val.x).cpu())
        engine.get_epsilon(1e-5)


def measure() -> Iterator[dict]:
    held_out = random_examples(HELD_OUT)
    data = Splits(random_examples(), held_out, held_out, None)
    runners = {"ours": lambda _: ours(data), "usual": lambda _: usual(data)}
    times = medians(runners, rounds=3, slot=1e-9)
    yield {
        "case": "trial/default/512/one_epoch",
        "peer": "opacus_dataloader_sklearn",
        "ours_seconds": times["ours"],
        "peer_seconds": times["usual"],
    }
