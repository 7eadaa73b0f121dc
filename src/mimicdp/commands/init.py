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
    data = parser.add_mutually_exclusive_group()
    data.add_argument("--table", type=Path, metavar="FILE", help="write a config for this table")
    data.add_argument("--events", type=Path, metavar="PATH", help="or for these timed events")
    parser.add_argument("--samples", type=Path, metavar="FILE", help="what to predict from events")
    parser.add_argument("--facts", type=Path, metavar="FILE", help="the samples' fixed facts")
    parser.add_argument("--patient", metavar="COLUMN", help="the table's column of patient ids")


def run(arguments: Namespace) -> str:
    events = {name: getattr(arguments, name) for name in ("events", "samples", "facts")}
    return init(arguments.folder, arguments.table, arguments.patient, **events)


def init(
    folder: Path,
    table: Path | None = None,
    patient: str | None = None,
    *,
    events: Path | None = None,
    samples: Path | None = None,
    facts: Path | None = None,
) -> str:
    sources = (path for pattern in PROJECT_FILES for path in sorted(TEMPLATE.glob(pattern)))
    files = {path.relative_to(TEMPLATE): path.read_bytes() for path in sources}
    hint = "In that folder, try: snakemake --cores 2 --configfile config/presets/quick.yaml"
    if patient and not (table or events):
        raise InputError("--patient names a column of the table, so it needs --table or --events.")
    if (samples or facts) and not events:
        raise InputError("--samples and --facts go with timed events, so they need --events.")
    if table or events:
        # Here, so that a plain `init` does not wait for pandas.
        from mimicdp.commands.events_config import events_config, say_if_events
        from mimicdp.commands.table_config import table_config
    if table:
        say_if_events(table)
        files, hint = _with_config(files, folder, "table", table_config(table, folder, patient))
    elif events:
        config = events_config(events, folder, samples, facts, patient)
        files, hint = _with_config(files, folder, "events", config)
    files[Path(".gitignore")] = GITIGNORE
    return "\n".join([*(_write(folder / name, content) for name, content in files.items()), hint])


def _with_config(files: Files, folder: Path, source: str, text: str) -> tuple[Files, str]:
    config = text.encode()
    if (folder / MAIN_CONFIG).exists():
        name = Path(f"config/{source}.yaml")
        files, flag = files | {name: config}, f" --configfile {name}"
    else:
        # The presets build on the thesis's config, which stays as a list of experiments to copy.
        others = {path: each for path, each in files.items() if path.parts[0] != "config"}
        files = others | {MAIN_CONFIG: config, Path("config/thesis.yaml"): files[MAIN_CONFIG]}
        name, flag = MAIN_CONFIG, ""
    task = "Name your labels" if source == "table" else "Check the keys marked REQUIRED"
    return files, f"{task} in {folder / name}. Then run, in {folder}: snakemake --cores 2{flag}"


def _write(target: Path, content: bytes) -> str:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with target.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return f"kept  {target}"
    return f"wrote {target}"
