"""Data sets that come as many small files, in a folder or in a tar archive of one."""

import shutil
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.csv

from mimicdp.data.locations import find_file
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.text import explained, open_text, read_bytes, refuse_web_page
from mimicdp.errors import InputError


def as_folder(path: Path, scratch: Path, *inner: str) -> Path:
    """`path`, unpacked if it is an archive; or its subfolder, if it has one of these names."""
    folder = path if path.is_dir() else _unpack_archive(path, Path(tempfile.mkdtemp(dir=scratch)))
    found = find_file(folder, *inner)
    return found if found and found.is_dir() else folder


def visible_files(folder: Path) -> dict[str, Path]:
    """Files by their lower-case name, without any .gz."""
    with explained(folder):
        paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
    found = {path.name.lower().removesuffix(".gz"): path for path in paths}
    if len(found) < len(paths):
        raise InputError(f"{folder} holds some files twice, plain and gzipped. Keep one of each.")
    return found


def read_record(path: Path, columns: Sequence[str], description: str) -> pa.Table:
    """One stay's CSV file, as text. Messages use `description`, as the name is a patient's id."""
    content = read_bytes(path, description)
    header = content.partition(b"\n")[0].partition(b"\r")[0].decode("utf-8-sig", "replace")
    names = [key(name.strip('"')) for name in header.split(",")]
    wanted = [key(column) for column in columns]
    if missing := [column for column in columns if names.count(key(column)) != 1]:
        raise InputError(f"{description} must have one column named {missing[0]!r}.")
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names, skip_rows=1),
            convert_options=pyarrow.csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
            ),
        ).rename_columns(list(columns))
    except pa.ArrowException:
        raise InputError(f"{description} is cut mid-line or damaged. Copy it again.") from None


def _unpack_archive(path: Path, folder: Path) -> Path:
    with open_text(path) as (text, _):
        packed = text.buffer
        refuse_web_page(path, packed.read(200).decode("utf-8-sig", "replace"))
        packed.seek(0)
        with tarfile.open(fileobj=packed, mode="r|") as archive:
            for member in archive:
                parts = [p for p in PurePosixPath(member.name).parts if p not in ("/", "..")]
                if member.isfile() and (content := archive.extractfile(member)):
                    target = folder.joinpath(*parts)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as sink:
                        shutil.copyfileobj(content, sink)
        # Only reading to the end checks the gzip's checksum.
        packed.read()
    return folder
