"""Where each source's files are. Snakemake imports this to plan, so it stays light."""

from dataclasses import dataclass
from pathlib import Path

from mimicdp.config.data import DataSettings
from mimicdp.errors import InputError

TABLE_ENDINGS = (".csv", ".csv.gz", ".parquet", ".tsv", ".tsv.gz")
ITEM_MAP = "itemid_to_variable_map"
DEFINITIONS = "hcup_ccs_2015_definitions.yaml"

_DEMO = "https://physionet.org/files/mimiciii-demo/1.4/"
_CHALLENGE = "https://physionet.org/files/challenge-2012/1.0.0/"
_MNIST = "https://ossci-datasets.s3.amazonaws.com/mnist/"
_BENCHMARK = (
    "https://raw.githubusercontent.com/YerevaNN/mimic3-benchmarks/"
    "ea0314c7cbd369f62e2237ace6f683740f867e3a/"
)
_RESOURCES = _BENCHMARK + "mimic3benchmark/resources/"

# Folder under downloads_dir -> address -> checksum (SHA-256 unless it says otherwise).
_OPEN_FILES = {
    "mimic3_demo": {
        _DEMO + "ADMISSIONS.csv": (
            "487e0b87cc81472cc2eb9ee911b3493c39e15d32e8230cec559907060c009b1c"
        ),
        _DEMO + "CHARTEVENTS.csv": (
            "734387d583daa9c339f9744ce6e58ed7387b99672898139c910f9aa3e40c31ec"
        ),
        _DEMO + "DIAGNOSES_ICD.csv": (
            "74dc979906bc2172f0cf025271dcd44c7cd52506b297e4b36e63dd40dce923da"
        ),
        _DEMO + "D_ICD_DIAGNOSES.csv": (
            "12c0b0b4b814557c018a630fff42521ed65c8b7491268e70f85cc246f0f27c9e"
        ),
        _DEMO + "ICUSTAYS.csv": (
            "455cd8fd014bd75d9d26ddf8cb116c77ecccee2fe35fea342801a631d94b387b"
        ),
        _DEMO + "LABEVENTS.csv": (
            "bca32a7242e739c0cbf1690270db83c10e38a27dbfa915eeb14f5a31a1e898fa"
        ),
        _DEMO + "OUTPUTEVENTS.csv": (
            "f8819ce33479da16b72c4e785ada17341e22ec9217d07bd5de94f1d09429f389"
        ),
        _DEMO + "PATIENTS.csv": (
            "f65803a46bcb88127574bfd0b70d78d4123783d05bb411e70d4c9629edd7b703"
        ),
    },
    "benchmark_resources": {
        _RESOURCES + ITEM_MAP + ".csv": (
            "86ca1228eabd4731449740916bad5f7b03e9b8bc84c0648e49bab9e72ba5397e"
        ),
        _RESOURCES + DEFINITIONS: (
            "da07cd47f16e60bf5ec146d0018e799ec8b66c2fdb96152c2467a90a3f22a70c"
        ),
        _RESOURCES + "testset.csv": (
            "206d879065dd7ae245e8d8b2bddf962b300f1c21c0351dc7b2ceaf9c308b243a"
        ),
        _BENCHMARK + "mimic3models/resources/valset.csv": (
            "e4d70f15f5926b8512ee3542b427333cc7f8bf2109d98ee6568eaee54f650430"
        ),
    },
    "physionet2012": {
        _CHALLENGE + "set-a.tar.gz": (
            "8cb250f179cd0952b4b9ebcf8954b63d70383131670fac1cfee13deaa13ca920"
        ),
        _CHALLENGE + "set-b.tar.gz": (
            "b1637a2a423a8e76f8f087896cfc5fdf28f88519e1f4e874fbda69b2a64dac30"
        ),
        _CHALLENGE + "set-c.tar.gz": (
            "a4a56b95bcee4d50a3874fe298bf2998f2ed0dd98a676579573dc10419329ee1"
        ),
        _CHALLENGE + "Outcomes-a.txt": (
            "2613ea60ccda29f87571a7d6b09ad130858a8ccd66325bd073365925026883c2"
        ),
        _CHALLENGE + "Outcomes-b.txt": (
            "1305f29734da374a809483229a99f33a9230aa8d4fa74b1a2d6ad788136423d5"
        ),
        _CHALLENGE + "Outcomes-c.txt": (
            "0b32dcb7753c0f18f2f5fde498a28618b8879c5e527ce0dae8ad120dd7e205c9"
        ),
    },
    "mnist": {
        _MNIST + "t10k-images-idx3-ubyte.gz": (
            "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"
        ),
        _MNIST + "t10k-labels-idx1-ubyte.gz": (
            "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"
        ),
        _MNIST + "train-images-idx3-ubyte.gz": (
            "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"
        ),
        _MNIST + "train-labels-idx1-ubyte.gz": (
            "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"
        ),
    },
    "cifar10": {
        "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz": (
            "md5:c32a1d4ab5d03f1284b67883e8d87530"
        ),
    },
}

_NO_DATA_DIR = {
    "mimic3": (
        "MIMIC-III is credentialed, so it cannot be downloaded for you. Apply for access at "
        "https://physionet.org/content/mimiciii/1.4/, download its tables, and set data_dir to "
        "their folder in config/config.yaml or with --config data_dir=FOLDER.\n"
        "To try the workflow on synthetic data first, run:\n"
        "    snakemake --cores 2 --configfile config/presets/quick.yaml"
    ),
    "benchmark": "source: benchmark needs data_dir, the folder that holds train_listfile.csv.",
    "table": "source: table needs data_dir, the path of your CSV or Parquet file.",
}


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
    sets: list[str] = []
    if settings.data_dir is None and settings.source in _OPEN_FILES:
        sets.append(settings.source)
    if settings.resources_dir is None and _reads_resources(settings):
        sets.append("benchmark_resources")
    return [
        Download(settings.downloads_dir / name / url.rpartition("/")[2], url, checksum)
        for name in sets
        for url, checksum in _OPEN_FILES[name].items()
    ]


def check_source(settings: DataSettings) -> None:
    """Refuse, before any job starts, a source whose files are not where the config says."""
    if settings.data_dir is None and settings.source in _NO_DATA_DIR:
        raise InputError(_NO_DATA_DIR[settings.source])
    if settings.data_dir is not None:
        if settings.source == "synthetic":
            raise InputError(
                "source: synthetic generates its tables and would not read data_dir "
                f"({settings.data_dir}). Unset data_dir, or set source to what it holds."
            )
        is_folder = {"mimic3": True, "mimic3_demo": True, "table": False}.get(settings.source)
        _check_path("data_dir", settings.data_dir, is_folder)
    if settings.resources_dir is not None and _reads_resources(settings):
        _check_path("resources_dir", settings.resources_dir, is_folder=True)


def user_files(settings: DataSettings) -> list[Path]:
    """The user's files that the build may read."""
    found = []
    if settings.data_dir is not None and settings.source != "synthetic":
        found += _files_under(settings.data_dir, *_input_names(settings.source))
    if settings.resources_dir is not None and _reads_resources(settings):
        found += _files_under(settings.resources_dir, *_input_names("benchmark_resources"))
    return sorted(set(found))


def find_file(folder: Path, *names: str) -> Path | None:
    """The one entry of `folder` that has one of these names, in any case."""
    wanted = {name.lower() for name in names}
    found = [path for path in _entries(folder) if path.name.lower() in wanted]
    if len(found) > 1:
        raise InputError(
            f"{folder} holds both {found[0].name} and {found[1].name}, which may differ. "
            "Keep one, or link the ones to use into another folder."
        )
    return found[0] if found else None


def find_table(folder: Path, name: str) -> Path | None:
    return find_file(folder, *(name + ending for ending in TABLE_ENDINGS))


def _reads_resources(settings: DataSettings) -> bool:
    return settings.source in ("mimic3", "mimic3_demo")


def _check_path(key: str, path: Path, is_folder: bool | None) -> None:
    if not path.exists():
        raise InputError(f"{key} is {path}, which does not exist (looked for {path.absolute()}).")
    if is_folder is not None and path.is_dir() != is_folder:
        raise InputError(
            f"{key} is {path}, but it must name a {'folder' if is_folder else 'file'}."
        )


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be read: {error.strerror}.") from None


def _input_names(source: str) -> tuple[str, ...]:
    """How the names of a source's files and folders begin, in lower case."""
    if source == "benchmark":
        return ("train", "val", "test", "phenotyping", "in-hospital-mortality")
    if source == "cifar10":
        return ("cifar-10", "data_batch", "test_batch", "batches")
    addresses = _OPEN_FILES.get("mimic3_demo" if source == "mimic3" else source, {})
    stems = (url.rpartition("/")[2].partition(".")[0].partition("-idx")[0] for url in addresses)
    return tuple(stem.lower() for stem in stems)


def _files_under(path: Path, *beginnings: str) -> list[Path]:
    if not path.is_dir():
        return [path] if path.exists() else []
    entries = [entry for entry in _entries(path) if entry.name.lower().startswith(beginnings)]
    nested = [inner for entry in entries if entry.is_dir() for inner in entry.rglob("*")]
    return [entry for entry in entries + nested if entry.is_file()]
