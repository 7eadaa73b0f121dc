"""The versions that a result was computed with."""

import platform
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGES = ("mimicdp", "torch", "opacus", "optuna", "dp-accounting", "numpy", "duckdb", "snakemake")


@cache
def package_version() -> str:
    """mimicdp's version, with the commit if it runs from a clone."""
    clone = Path(__file__).parents[3] / ".git"
    try:
        command = ["git", f"--git-dir={clone}", "rev-parse", "--short", "HEAD"]
        commit = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return version("mimicdp")
    return f"{version('mimicdp')}+{commit.strip()}"


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
