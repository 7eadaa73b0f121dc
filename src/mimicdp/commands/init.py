"""A project folder for an installed package. The rules stay in the package, and upgrade with it."""

from pathlib import Path

from mimicdp.project import TEMPLATE

PROJECT_FILES = ("Snakefile", "config/**/*.yaml", "slurm/*.yaml", "profiles/default/*.yaml")


def init(folder: Path) -> str:
    lines = []
    for source in (path for pattern in PROJECT_FILES for path in sorted(TEMPLATE.glob(pattern))):
        target = folder / source.relative_to(TEMPLATE)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with target.open("xb") as file:
                file.write(source.read_bytes())
            lines.append(f"wrote {target}")
        except FileExistsError:
            lines.append(f"kept  {target}")
    hint = "In that folder, try: snakemake --cores 2 --configfile config/presets/quick.yaml"
    return "\n".join([*lines, hint])
