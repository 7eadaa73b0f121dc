"""The sources of data: which files each has, where to get them, and what reads them."""

from dataclasses import dataclass, field, replace
from typing import Literal

ITEM_MAP = "itemid_to_variable_map"
DEFINITIONS = "hcup_ccs_2015_definitions.yaml"
ICD10_GROUPS = "phenotypes_icd10"
CCS_ICD10 = "ccs_dx_icd10cm_2019_1.csv"

_DEMO = "https://physionet.org/files/mimiciii-demo/1.4/"
_IV_DEMO = "https://physionet.org/files/mimic-iv-demo/2.2/"
_CCS = "https://www.hcup-us.ahrq.gov/toolssoftware/ccs10/ccs_dx_icd10cm_2019_1.zip"
_DIABETES = (
    "https://archive.ics.uci.edu/static/public/296/"
    "diabetes+130-us+hospitals+for+years+1999-2008.zip"
)
_CHALLENGE = "https://physionet.org/files/challenge-2012/1.0.0/"
_MNIST = "https://ossci-datasets.s3.amazonaws.com/mnist/"
_BENCHMARK = (
    "https://raw.githubusercontent.com/YerevaNN/mimic3-benchmarks/"
    "ea0314c7cbd369f62e2237ace6f683740f867e3a/"
)
_RESOURCES = _BENCHMARK + "mimic3benchmark/resources/"


@dataclass(frozen=True)
class Source:
    # A function (DataSettings, Workspace, Purpose) -> Cohort, as "module:function".
    read: str
    # How the names of its files and folders begin, in lower case. A change to one rebuilds it.
    names: tuple[str, ...] = ()
    # What data_dir must name. A source that generates its data takes none.
    data_dir: Literal["folder", "file", "either"] | None = "either"
    # Fetched when data_dir is unset: address -> checksum (SHA-256 unless it says otherwise).
    # "ARCHIVE.zip#NAME" is one file of an archive, and the checksum is that file's.
    downloads: dict[str, str] = field(default_factory=dict)
    # What the user is told instead, if it cannot be fetched.
    without_data_dir: str = ""
    # Fetched likewise when resources_dir is unset.
    resources: dict[str, str] = field(default_factory=dict)
    # More of those, which only task: phenotyping needs.
    phenotype_resources: dict[str, str] = field(default_factory=dict)
    # How the names begin of files in resources_dir that may stand in for those.
    other_resources: tuple[str, ...] = ()
    has_mortality: bool = True
    # The subgroups that it brings.
    groups: tuple[str, ...] = ()
    # Whether a model scores new files of the source's own form, and not only ready features.
    scores_raw_files: bool = True


_ITEMS_AND_PHENOTYPES = {
    _RESOURCES + "itemid_to_variable_map.csv": (
        "86ca1228eabd4731449740916bad5f7b03e9b8bc84c0648e49bab9e72ba5397e"
    ),
    _RESOURCES + "hcup_ccs_2015_definitions.yaml": (
        "da07cd47f16e60bf5ec146d0018e799ec8b66c2fdb96152c2467a90a3f22a70c"
    ),
}
_SPLIT_LISTS = {
    _RESOURCES + "testset.csv": (
        "206d879065dd7ae245e8d8b2bddf962b300f1c21c0351dc7b2ceaf9c308b243a"
    ),
    _BENCHMARK + "mimic3models/resources/valset.csv": (
        "e4d70f15f5926b8512ee3542b427333cc7f8bf2109d98ee6568eaee54f650430"
    ),
}
_ICD10 = {f"{_CCS}#{CCS_ICD10}": "f369b59f6d893f78bf779e3d93572373437743313d48ab86fd5a2593c3572b5b"}
_TABLES = (
    "admissions", "patients", "icustays", "diagnoses_icd", "d_icd_diagnoses",
    "chartevents", "labevents",
)  # fmt: skip
_MIMIC3 = Source(
    "mimicdp.data.mimic.source:read",
    (*_TABLES, "outputevents"),
    data_dir="folder",
    resources=_ITEMS_AND_PHENOTYPES | _SPLIT_LISTS,
    groups=("sex", "age", "ethnicity", "care_unit"),
)
_MIMIC4 = replace(
    _MIMIC3,
    names=(*_TABLES, "d_labitems", "hosp", "icu", "core"),
    resources=_ITEMS_AND_PHENOTYPES,
    phenotype_resources=_ICD10,
    other_resources=(ICD10_GROUPS,),
)

SOURCES = {
    "mimic3": replace(
        _MIMIC3,
        without_data_dir=(
            "MIMIC-III is credentialed, so it cannot be downloaded for you. Apply for access at "
            "https://physionet.org/content/mimiciii/1.4/, download its tables, and set data_dir to "
            "their folder in config/config.yaml or with --config data_dir=FOLDER.\n"
            "To try the workflow on synthetic data first, run:\n"
            "    snakemake --cores 2 --configfile config/presets/quick.yaml"
        ),
    ),
    "mimic3_demo": replace(
        _MIMIC3,
        downloads={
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
    ),
    "mimic4": replace(
        _MIMIC4,
        without_data_dir=(
            "MIMIC-IV is credentialed, so it cannot be downloaded for you. Apply for access to it "
            "on PhysioNet, and set data_dir to the folder that holds hosp/ and icu/.\n"
            "To try the workflow on its open demo first, run:\n"
            "    snakemake --cores 2 --configfile config/presets/mimic4-demo.yaml"
        ),
    ),
    "mimic4_demo": replace(
        _MIMIC4,
        downloads={
            _IV_DEMO + "hosp/admissions.csv.gz": (
                "910b9f160ffdf1e08ea673585393f347c773ccc87d66875c627584a903ae8493"
            ),
            _IV_DEMO + "hosp/d_icd_diagnoses.csv.gz": (
                "0f715a3c4c5e44400305d4deb86ff648e499a3bfcb946f353e8b030022d3ec06"
            ),
            _IV_DEMO + "hosp/diagnoses_icd.csv.gz": (
                "958565670c0b3903c0c12825366dc2bae8561d2d55f16feac0c949dd630ed3e4"
            ),
            _IV_DEMO + "hosp/labevents.csv.gz": (
                "d51a4cf1ea63245abe7d544b0d50a928e9ee2ec5eb9a5ce85500aed0bd6c6dfc"
            ),
            _IV_DEMO + "hosp/patients.csv.gz": (
                "59dcc6cd8450ddf03ad32cc7d76e41caa4c9633541715987f590c74835cf6fae"
            ),
            _IV_DEMO + "icu/chartevents.csv.gz": (
                "90f096ad3db847ed1aaec073f8d86053c51fea7b616d3b046410e030f083d560"
            ),
            _IV_DEMO + "icu/icustays.csv.gz": (
                "e05e81aa52a3022e522b6832a898101a69b84e64c17bb344d819e458d5bc21b3"
            ),
        },
    ),
    "synthetic": Source(
        "mimicdp.data.synthetic.source:read",
        data_dir=None,
        groups=("sex", "age", "care_unit"),
    ),
    "physionet2012": Source(
        "mimicdp.data.sources.physionet2012:read",
        ("set-", "outcomes-"),
        groups=("sex", "age", "care_unit"),
        downloads={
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
    ),
    "diabetes130": Source(
        "mimicdp.data.sources.diabetes130:read",
        ("diabetic_data",),
        data_dir="folder",
        has_mortality=False,
        groups=("sex", "age", "ethnicity"),
        downloads={
            f"{_DIABETES}#diabetic_data.csv": (
                "0689e7ec031237dc63031b938805c48377748761a3b26acab621567afa24df97"
            ),
        },
    ),
    "benchmark": Source(
        "mimicdp.data.sources.benchmark:read",
        ("train", "val", "test", "phenotyping", "in-hospital-mortality"),
        without_data_dir="source: benchmark needs data_dir, the folder with train_listfile.csv.",
    ),
    "table": Source(
        "mimicdp.data.sources.table:read",
        data_dir="file",
        without_data_dir="source: table needs data_dir, the path of your CSV or Parquet file.",
        has_mortality=False,
    ),
    "events": Source(
        "mimicdp.data.sources.events:read",
        without_data_dir=(
            "source: events needs data_dir: a MEDS data set, or a CSV or Parquet file of events, "
            "or a folder of such files."
        ),
        has_mortality=False,
    ),
    "mnist": Source(
        "mimicdp.data.sources.images:read",
        ("train-", "t10k-"),
        scores_raw_files=False,
        has_mortality=False,
        downloads={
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
    ),
    "cifar10": Source(
        "mimicdp.data.sources.images:read",
        ("cifar-10", "data_batch", "test_batch", "batches"),
        scores_raw_files=False,
        has_mortality=False,
        downloads={
            "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz": (
                "md5:c32a1d4ab5d03f1284b67883e8d87530"
            ),
        },
    ),
}
