"""Tiny projects, driven through the commands that users type."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import yaml

from mimicdp.commands.init import TEMPLATE, init
from mimicdp.config.loading import load_settings, merge, read_yaml
from mimicdp.evaluation.formats import read_csv

RESULTS = "my results' $HOME"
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

    @property
    def results(self):
        return self.folder / read_yaml(self.config)["results_dir"]

    @property
    def settings(self):
        paths = {"results_dir": self.results, "data_dir": self.folder / "stays.csv"}
        return load_settings([self.config], paths)

    def edit(self, **changes):
        self.config.write_text(yaml.safe_dump(merge(read_yaml(self.config), changes)))

    def edit_package(self, file, old, new):
        """From now on, run a copy of mimicdp with this change."""
        copy = self.folder.parent / "checkout"
        for part in ("src", "workflow", "envs"):
            shutil.copytree(TEMPLATE / part, copy / part)
        path = copy / "src/mimicdp" / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))
        self.environment["PYTHONPATH"] = str(copy / "src")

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

    def run(self, *arguments):
        """The rules that ran, or with -n would run, and how often."""
        logs = {*self.folder.glob(".snakemake/log/*")}
        output = self.snakemake(*arguments, *([] if "--cores" in arguments else ["--cores", "2"]))
        self.output = output
        output += "".join(log.read_text() for log in {*self.folder.glob(".snakemake/log/*")} - logs)
        return Counter(re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+):$", output, re.MULTILINE))

    def to_train(self, *arguments):
        """How many studies a dry run announces."""
        lines = re.findall(r"^To train: \w+, (\d+) of", self.snakemake(*arguments, "-n"), re.M)
        return sum(map(int, lines))

    def journals(self):
        return {
            path.parent.name: path.read_bytes()
            for path in self.results.glob("studies/*/journal.log")
        }

    def table(self, name):
        return read_csv(self.results / "tables" / f"{name}.csv")
