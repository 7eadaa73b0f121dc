"""A project folder for an installed package. The rules stay in the package, and upgrade with it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mimicdp import WORKFLOW
from mimicdp.config.loading import MAIN_CONFIG
from mimicdp.core.errors import InputError

Files = dict[Path, bytes]

TEMPLATE = WORKFLOW.parents[1]
PROJECT_FILES = ("Snakefile", "config/**/*.yaml", "slurm/*.yaml", "profiles/default/*.yaml")
GITIGNORE = b"""# These hold patient data. Add your results_dir if it lies elsewhere.
/results/
/downloads/
*.csv
*.csv.gz
*.tsv
*.parquet
*.npz
.snakemake/
__pycache__/
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)
    parser.add_argument("--table", type=Path, metavar="FILE", help="write a config for this table")
    parser.add_argument("--patient", metavar="COLUMN", help="the table's column of patient ids")


def run(arguments: Namespace) -> str:
    return init(arguments.folder, arguments.table, arguments.patient)


def init(folder: Path, table: Path | None = None, patient: str | None = None) -> str:
    sources = (path for pattern in PROJECT_FILES for path in sorted(TEMPLATE.glob(pattern)))
    files = {path.relative_to(TEMPLATE): path.read_bytes() for path in sources}
    hint = "In that folder, try: snakemake --cores 2 --configfile config/presets/quick.yaml"
    if table is None and patient:
        raise InputError("--patient names a column of the table, so it needs --table.")
    if table is not None:
        files, hint = _for_table(files, folder, table, patient)
    files[Path(".gitignore")] = GITIGNORE
    return "\n".join([*(_write(folder / name, content) for name, content in files.items()), hint])


def _for_table(files: Files, folder: Path, table: Path, patient: str | None) -> tuple[Files, str]:
    # Here, so that a plain `init` does not wait for pandas.
    from mimicdp.commands.table_config import table_config

    config = table_config(table, folder, patient).encode()
    if (folder / MAIN_CONFIG).exists():
        name = Path("config/table.yaml")
        files, flag = files | {name: config}, f" --configfile {name}"
    else:
        # The presets build on the thesis's config, which stays as a list of experiments to copy.
        others = {path: each for path, each in files.items() if path.parts[0] != "config"}
        files = others | {MAIN_CONFIG: config, Path("config/thesis.yaml"): files[MAIN_CONFIG]}
        name, flag = MAIN_CONFIG, ""
    hint = f"Name your labels in {folder / name}. Then run, in {folder}: snakemake --cores 2{flag}"
    return files, hint


def _write(target: Path, content: bytes) -> str:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with target.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return f"kept  {target}"
    return f"wrote {target}"
