"""The versions that a result was computed with."""

import platform
from importlib.metadata import version

PACKAGES = ("mimicdp", "torch", "opacus", "optuna", "dp-accounting", "numpy", "duckdb", "snakemake")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
