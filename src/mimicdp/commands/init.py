"""A project folder for an installed package. The rules stay in the package, and upgrade with it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mimicdp import WORKFLOW

TEMPLATE = WORKFLOW.parents[1]
PROJECT_FILES = ("Snakefile", "config/**/*.yaml", "slurm/*.yaml", "profiles/default/*.yaml")
GITIGNORE = b"""# These hold patient data. Add your results_dir and your data if they lie elsewhere.
/results/
/downloads/
.snakemake/
__pycache__/
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)


def run(arguments: Namespace) -> str:
    return init(arguments.folder)


def init(folder: Path) -> str:
    sources = (path for pattern in PROJECT_FILES for path in sorted(TEMPLATE.glob(pattern)))
    files = {folder / path.relative_to(TEMPLATE): path.read_bytes() for path in sources}
    lines = []
    for target, content in (files | {folder / ".gitignore": GITIGNORE}).items():
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with target.open("xb") as file:
                file.write(content)
            lines.append(f"wrote {target}")
        except FileExistsError:
            lines.append(f"kept  {target}")
    hint = "In that folder, try: snakemake --cores 2 --configfile config/presets/quick.yaml"
    return "\n".join([*lines, hint])
