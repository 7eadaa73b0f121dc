"""What to run on a compute node before spending days on it."""

import os
import socket
import subprocess
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import torch

from mimicdp.commands.options import add_config_flags, read_settings
from mimicdp.config.description import UNBUILT
from mimicdp.config.expansion import expand, trials_needed
from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.settings import Settings
from mimicdp.config.space import Range, combine
from mimicdp.config.study import Study
from mimicdp.core.errors import InputError
from mimicdp.core.files import write_text
from mimicdp.core.locks import exclusive
from mimicdp.data.dataset import Dataset, load_dataset
from mimicdp.search.outcome import Outcome
from mimicdp.search.runner import run_study
from mimicdp.search.store import Store
from mimicdp.search.trial import run_trial
from mimicdp.training import capacity, self_test
from mimicdp.training.device import can_be_shared, claim_device, device_name
from mimicdp.training.examples import Examples, Splits, load_splits
from mimicdp.training.invented import FEATURES, ROWS, invented_examples

BATCH_SIZE = 512


def add_arguments(parser: ArgumentParser) -> None:
    add_config_flags(parser)
    parser.add_argument("--profile", help="run the check as one job, such as with `slurm`")


def run(arguments: Namespace) -> str:
    settings = read_settings(arguments)
    return _as_job(arguments, settings) if arguments.profile else checked(settings)


def _as_job(arguments: Namespace, settings: Settings) -> str:
    command = [sys.executable, "-m", "snakemake", "check", "--profile", arguments.profile]
    for flag in ("configfile", "config"):
        if values := getattr(arguments, flag):
            command += [f"--{flag}", *map(str, values)]
    print("Submitting the check as one job, and waiting for it.", flush=True)
    findings = settings.results_dir / "logs/check.txt"
    earlier = findings.exists() and findings.stat().st_mtime_ns
    job = subprocess.run([*command, "--retries", "0"], capture_output=True, text=True)
    if not findings.exists() or findings.stat().st_mtime_ns == earlier:
        raise InputError(f"The job reported nothing. Snakemake's last words:\n{job.stderr[-3000:]}")
    if job.returncode:
        raise InputError(findings.read_text(encoding="utf-8"))
    return findings.read_text(encoding="utf-8")


def checked(settings: Settings) -> str:
    """A line for each check. If any fails, the lines come as an InputError."""
    with Node(settings) as node:
        checks: dict[str, Callable[[], str]] = {
            "Device": node.claim,
            "Results folder": node.results_folder,
            "Engines": lambda: self_test.engines_agree(node.device),
            "Noise": lambda: self_test.noise_is_sound(node.device),
            "Resuming": node.resuming,
            "Memory": node.memory,
            "Speed": node.speed,
        }
        lines = [_line(name, check) for name, check in checks.items()]
    failures = sum(line.startswith("FAILED") for line in lines)
    verdict = f"{failures} of {len(lines)} checks failed" if failures else "All checks passed"
    report = "\n".join([f"{verdict} on {socket.gethostname()}.", *lines])
    if failures:
        raise InputError(report)
    return report


def _line(name: str, check: Callable[[], str]) -> str:
    try:
        return f"ok      {name}: {check()}."
    except InputError as error:
        return f"FAILED  {name}: {error}"
    except Exception as error:  # the other checks may still show the cause
        return f"FAILED  {name}: {error!r}. If this comes from CUDA, try device: cpu."


class Node(ExitStack):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings, self.device = settings, torch.device("cpu")
        self.scratch = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._data: dict[str, Examples] = {}

    @cached_property
    def dataset(self) -> Dataset | None:
        folder = self.settings.results_dir / "data"
        built = (folder / "dataset.json").exists()
        return load_dataset(folder).for_unit(self.settings.unit) if built else None

    @cached_property
    def loads(self) -> list[capacity.Load]:
        info = self.dataset.info if self.dataset else UNBUILT
        studies = [point.study for point in trials_needed(expand(self.settings, info)).values()]
        return capacity.largest_loads(studies, info.features or FEATURES)

    def data(self, load: capacity.Load | None = None) -> Examples:
        """Only one kind of input is held at a time, as in a study."""
        model, inputs = (
            (load.settings.model, load.settings.kind.inputs) if load else ("mlp", "features")
        )
        if inputs not in self._data:
            self._data.clear()
            folder = self.settings.results_dir / "data"
            self._data[inputs] = (
                load_splits(self.dataset, folder, model, self.device).train
                if self.dataset
                else invented_examples(self.device, inputs)
            )
        return self._data[inputs]

    def claim(self) -> str:
        choice = self.settings.device
        if choice == "auto" and torch.cuda.device_count():
            choice = "cuda"  # a study would fall back on the CPU, but here that is a fault
        self.device = self.enter_context(claim_device(choice, self.scratch))
        finding = f"{device_name(self.device)}, with torch {torch.__version__}"
        if choice != "auto":
            return finding
        hint = "; to get one, give `check` a gres in the profile" * ("SLURM_JOB_ID" in os.environ)
        return f"{finding}. No GPU is visible{hint}"

    def results_folder(self) -> str:
        folder = self.settings.results_dir
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with (
                tempfile.TemporaryDirectory(prefix=".check-", dir=folder) as scratch,
                exclusive(Path(scratch, "lock"), "", wait=False),
            ):
                write_text(Path(scratch, "file"), "check", private=True)
        except OSError as error:
            raise InputError(
                f"{folder} cannot be locked and written ({error.strerror}). Set results_dir to a "
                "folder of yours that the compute nodes share."
            ) from None
        return f"{folder} can be locked and written"

    def resuming(self) -> str:
        examples = invented_examples(self.device, rows=640, features=40)
        data = Splits(examples, examples, examples, None)  # type: ignore[arg-type]
        space: dict = {"learning_rate": Range(low=0.001, high=0.1)}
        fixed = {"batch_size": 128, "normalization": "layer"}
        study = Study(data="", code="", seeds=(0, 1), fixed=fixed, space=space, delta=1e-5)

        def evaluate(params: dict, earlier: Sequence[Outcome]) -> Outcome:
            return run_trial(study, combine(fixed, params), data, earlier)[0]

        def losses(name: str, trials: int) -> list[list[float]]:
            store = Store(self.scratch / name, study.id)
            return [outcome.val_loss for outcome in run_study(study, trials, store, evaluate)]

        losses("resumed", 2)
        if losses("resumed", 4) != losses("unbroken", 4):
            raise InputError("a resumed study differs from an unbroken one. Set device: cpu.")
        models = {(load.settings.model, load.private): load for load in self.loads}
        for load in models.values():
            self_test.require_repeatable(load.settings, self.data(load), load.private)
        return "a resumed study equals an unbroken one, and each model trains the same way twice"

    def memory(self) -> str:
        for load in self.loads:
            capacity.require_fit(load, self.data(load))
        peak, there = (each / capacity.GB for each in capacity.memory_use(self.device))
        stand_in = f"random data of MIMIC-III's size ({ROWS:,} stays), as none is built yet"
        data = self.dataset.info.name if self.dataset else stand_in
        return f"the largest trainings took {peak:.1f} of {there:.1f} GB, on {data}"

    def speed(self) -> str:
        data, seeds = self.data(), self.settings.seeds[:3]
        multiples = [1] if self.device.type == "cpu" else [1, 2, 4, 8]
        sizes = {k: k * BATCH_SIZE for k in multiples if k == 1 or k * BATCH_SIZE < len(data)}
        load = capacity.Load(Hyperparameters(), seeds, private=True)
        seconds = {k: capacity.step_seconds(load, data, size) for k, size in sizes.items()}
        advice = capacity.studies_per_gpu(seconds, capacity.memory_use(self.device))
        alone = advice > 1 and not can_be_shared(self.device)
        return (
            f"a step of the default model takes {seconds[1] * 1000:.2f} ms at batch "
            f"{min(BATCH_SIZE, len(data))} and seeds: {len(seeds)}. "
            f"Recommended: studies_per_gpu: {1 if alone else advice}"
            + ", as a second process cannot use this card"
            * alone
        )
