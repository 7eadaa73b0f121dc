"""Tiny projects, and three ways to run Snakemake in them, from the cheapest to the most literal.

`plan` is a dry run and `run` a real one, both in a fork of this process, which has its imports and
monkeypatches. `snakemake` and `start` begin a new Python, as a user does: keep them for the few
tests that are about the command itself.
"""

import os
import re
import subprocess
import sys
import tarfile
from collections import Counter

import numpy as np
import pandas as pd
import yaml
from forked import forked_snakemake

from mimicdp.commands.init import init
from mimicdp.config.description import read_description
from mimicdp.config.loading import load_settings, merge, read_yaml
from mimicdp.evaluation.formats import read_csv

RESULTS = "my results' $HOME"
TRAINING = {"pilot", "study", "study_bundle", "model_check", "analysis", "logistic_regression"}
TINY = {
    "source": "table",
    "data_dir": "stays.csv",
    "table": {"labels": ["sick", "dead"]},
    "results_dir": RESULTS,
    "run": ["width"],
    "epsilons": [2],
    "seeds": [0, 1],
    "trials": 3,
    "bootstrap": 200,
    "claims": {"resamples": 100},
    "defaults": {
        "noise_multiplier": {"low": 2, "high": 4},
        "learning_rate": {"low": 0.02, "high": 0.05},
        "epochs": {"low": 2, "high": 6},
        "batch_size": {"low": 16, "high": 64},
    },
    "experiments": {"width": {"values": [4, 8]}},
}


def stays(seed=0):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(generator.normal(size=(500, 4)), columns=list("abcd")).round(4)
    noisy = table + generator.normal(size=table.shape)
    return table.assign(sick=(noisy.a > 0).astype(int), dead=(noisy.b > 1).astype(int))


def snapshot(folder, pattern="**/*"):
    """The mode of each entry, and for a file its time and content."""
    entries = {path.relative_to(folder): (path, path.stat()) for path in folder.glob(pattern)}
    return {
        name: (stat.st_mode, path.is_file() and (stat.st_mtime_ns, path.read_bytes()))
        for name, (path, stat) in entries.items()
    }


class Project:
    def __init__(self, folder):
        self.folder, self.config = folder, folder / "config/config.yaml"
        self.python, self.environment = sys.executable, dict(os.environ)

    @classmethod
    def create(cls, folder, **changes):
        init(folder)
        project = cls(folder)
        stays().to_csv(folder / "stays.csv", index=False)
        project.edit(**merge(TINY, changes))
        return project

    @classmethod
    def unpack(cls, archive, folder):
        with tarfile.open(archive) as packed:
            packed.extractall(folder, filter="data")
        return cls(folder / "project")

    @property
    def results(self):
        return self.folder / read_yaml(self.config)["results_dir"]

    @property
    def settings(self):
        paths = {"results_dir": self.results, "data_dir": self.folder / "stays.csv"}
        return load_settings([self.config], paths)

    def edit(self, **changes):
        self.config.write_text(yaml.safe_dump(merge(read_yaml(self.config), changes)))

    def start(self, *arguments):
        return subprocess.Popen(
            [self.python, "-m", "snakemake", *arguments],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def snakemake(self, *arguments, succeeds=True):
        process = self.start(*arguments)
        output, _ = process.communicate(timeout=600)
        assert (process.returncode == 0) == succeeds, output
        return output

    def run(self, *arguments, succeeds=True):
        """The rules that ran, and how often. `output` then holds what the terminal showed."""
        logs = {*self.folder.glob(".snakemake/log/*")}
        arguments = [*arguments, *([] if "--cores" in arguments else ["--cores", "2"])]
        status, self.output = forked_snakemake(self.folder, arguments)
        assert (status == 0) == succeeds, self.output
        new = {*self.folder.glob(".snakemake/log/*")} - logs
        account = self.output + "".join(log.read_text() for log in new)
        return Counter(re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+):$", account, re.MULTILINE))

    def plan(self, *arguments):
        """The rules that would run, and how often."""
        return self.run(*arguments, "--dry-run")

    def refusal(self, *arguments):
        """What the terminal shows of a run that must fail."""
        self.run(*arguments, succeeds=False)
        return self.output

    def to_train(self, *arguments):
        """How many studies a dry run announces."""
        self.plan(*arguments)
        return sum(map(int, re.findall(r"^To train: \w+, (\d+) of", self.output, re.MULTILINE)))

    def journals(self):
        return {
            path.parent.name: path.read_bytes()
            for path in self.results.glob("studies/*/journal.log")
        }

    def trained(self):
        """A snapshot of the files that took training to make."""
        patterns = ("studies/*/journal.log", "studies/*/model*", "analyses/*/*.parquet")
        return {k: v for pattern in patterns for k, v in snapshot(self.results, pattern).items()}

    def features(self):
        """The id of the features' content."""
        return read_description(self.results / "data").id

    def table(self, name):
        return read_csv(self.results / "tables" / f"{name}.csv")
