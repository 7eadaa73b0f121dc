"""Where each source's files are. Snakemake imports this to plan, so it stays light."""

from dataclasses import dataclass
from pathlib import Path

from mimicdp.config.data import DataSettings
from mimicdp.config.sources import SOURCES
from mimicdp.core.errors import InputError

TABLE_ENDINGS = (".csv", ".csv.gz", ".parquet", ".tsv", ".tsv.gz")


@dataclass(frozen=True)
class Download:
    path: Path
    url: str
    checksum: str


def data_location(settings: DataSettings) -> Path:
    return settings.data_dir or settings.downloads_dir / settings.source


def resources_location(settings: DataSettings) -> Path:
    return settings.resources_dir or settings.downloads_dir / "benchmark_resources"


def downloads(settings: DataSettings) -> list[Download]:
    """The files that must be fetched before `build` can run."""
    source = SOURCES[settings.source]
    wanted = [
        (data_location(settings), {} if settings.data_dir else source.downloads),
        (resources_location(settings), {} if settings.resources_dir else _resources(settings)),
    ]
    return [
        Download(folder / _name(url), url, checksum)
        for folder, files in wanted
        for url, checksum in files.items()
    ]


def check_source(settings: DataSettings) -> None:
    """Refuse, before any job starts, a source whose files are not where the config says."""
    source = SOURCES[settings.source]
    if settings.data_dir is None and source.without_data_dir:
        raise InputError(source.without_data_dir)
    if settings.data_dir is not None:
        if source.data_dir is None:
            raise InputError(
                f"source: {settings.source} generates its tables and would not read data_dir "
                f"({settings.data_dir}). Unset data_dir, or set source to what it holds."
            )
        _check_path("data_dir", settings.data_dir, source.data_dir)
    if settings.resources_dir is not None and source.resources:
        _check_path("resources_dir", settings.resources_dir, "folder")
    for key in ("samples", "facts") if settings.source == "events" else ():
        if path := getattr(settings.events, key):
            _check_path(f"events.{key}", path, "either")


def user_files(settings: DataSettings) -> list[Path]:
    """The user's files that the build may read."""
    source, found = SOURCES[settings.source], []
    if settings.source == "events":
        found += _event_inputs(settings)
    elif settings.data_dir is not None and source.data_dir:
        found += _files_under(settings.data_dir, *source.names)
    if settings.resources_dir is not None and source.resources:
        stems = (_name(url).partition(".")[0].lower() for url in _resources(settings))
        found += _files_under(settings.resources_dir, *stems, *source.other_resources)
    return sorted(set(found))


def meds_root(path: Path) -> Path | None:
    """The MEDS data set that `path` is, or whose folder of events it is."""
    if path.name == "data" and (path.parent / "metadata").is_dir():
        return path.parent
    return path if (path / "data").is_dir() and any((path / "data").rglob("*.parquet")) else None


def event_files(settings: DataSettings) -> list[Path]:
    """The files of events. A folder may hold the samples and the facts beside them."""
    path, options = data_location(settings), settings.events
    if root := meds_root(path):
        path = root / "data"
    others = [each.resolve() for each in (options.samples, options.facts) if each and path.is_dir()]
    others = [each for each in others if each != path.resolve()]
    files = tables_under(path)
    return [file for file in files if not any(map(file.resolve().is_relative_to, others))]


def tables_under(path: Path) -> list[Path]:
    """A file; or the tables in a folder, without the notes that tools leave, such as _SUCCESS."""
    if not path.is_dir():
        return [path] if path.exists() else []
    found: list[Path] = []
    stems: dict[str, Path] = {}
    for entry in entries(path):
        name = entry.name.lower()
        if name.startswith((".", "_", "~$")):
            continue
        if entry.is_dir():
            found += tables_under(entry)
        elif ending := next(filter(name.endswith, TABLE_ENDINGS), None):
            if (twin := stems.setdefault(name.removesuffix(ending), entry)) != entry:
                raise _two_copies(path, twin, entry)
            found.append(entry)
    return found


def _event_inputs(settings: DataSettings) -> list[Path]:
    options, root = settings.events, settings.data_dir and meds_root(settings.data_dir)
    found = [
        file for each in (options.samples, options.facts) if each for file in tables_under(each)
    ]
    metadata = _files_under(root, "metadata") if root else []
    return [*found, *metadata, *(event_files(settings) if settings.data_dir else [])]


def _two_copies(folder: Path, first: Path, second: Path) -> InputError:
    return InputError(
        f"{folder} holds both {first.name} and {second.name}, which may differ. "
        "Keep one, or link the ones to use into another folder."
    )


def find_file(folder: Path, *names: str) -> Path | None:
    """The one entry of `folder` that has one of these names, in any case."""
    wanted = {name.lower() for name in names}
    found = [path for path in entries(folder) if path.name.lower() in wanted]
    if len(found) > 1:
        raise _two_copies(folder, *found[:2])
    return found[0] if found else None


def find_table(folder: Path, name: str) -> Path | None:
    return find_file(folder, *(name + ending for ending in TABLE_ENDINGS))


def _resources(settings: DataSettings) -> dict[str, str]:
    source = SOURCES[settings.source]
    return source.resources | (source.phenotype_resources if settings.task == "phenotyping" else {})


def _name(url: str) -> str:
    return url.rpartition("/")[2].rpartition("#")[2]


def _check_path(key: str, path: Path, kind: str) -> None:
    if not path.exists():
        raise InputError(f"{key} is {path}, which does not exist (looked for {path.absolute()}).")
    if kind not in ("either", "folder" if path.is_dir() else "file"):
        raise InputError(f"{key} is {path}, but it must name a {kind}.")


def entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be read: {error.strerror}.") from None


def _files_under(path: Path, *beginnings: str) -> list[Path]:
    if not path.is_dir():
        return [path] if path.exists() else []
    named = [entry for entry in entries(path) if entry.name.lower().startswith(beginnings)]
    nested = [inner for entry in named if entry.is_dir() for inner in entry.rglob("*")]
    return [entry for entry in named + nested if entry.is_file()]
