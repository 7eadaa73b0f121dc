"""Data sets that come as many small files, in a folder or in a tar archive of one."""

import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.csv

from mimicdp.core.errors import InputError
from mimicdp.data.locations import find_file
from mimicdp.data.reading.layout import key
from mimicdp.data.reading.text import explained, open_bytes, read_bytes, refuse_web_page


@dataclass(frozen=True)
class StayFile:
    """One stay's CSV file. Messages use the description, as its name is a patient's id."""

    description: str
    header: bytes
    body: bytes
    rows: int

    @classmethod
    def of(cls, description: str, content: bytes) -> "StayFile":
        header, *lines = list(filter(bytes.strip, content.splitlines())) or [b""]
        return cls(description, header, b"\n".join([*lines, b""]), len(lines))


def read_records(
    records: Iterable[StayFile], columns: Sequence[str]
) -> tuple[np.ndarray, pa.Table]:
    """The number of each row's record, and all the rows as text."""
    groups = [list(group) for _, group in groupby(records, lambda record: record.header)]
    counts = [record.rows for group in groups for record in group]
    text = pa.concat_tables(_parse(group, columns) for group in groups)
    return np.repeat(np.arange(len(counts)), counts), text


def as_folder(path: Path, scratch: Path, *inner: str) -> Path:
    """`path`, unpacked if it is an archive; or its subfolder, if it has one of these names."""
    folder = path if path.is_dir() else _unpack(path, Path(tempfile.mkdtemp(dir=scratch)))
    found = find_file(folder, *inner)
    return found if found and found.is_dir() else folder


def visible_files(folder: Path) -> dict[str, Path]:
    """Files by their lower-case name, without any .gz."""
    with explained(folder):
        paths = [path for path in folder.iterdir() if path.name[0] != "." and not path.is_dir()]
    found = {path.name.lower().removesuffix(".gz"): path for path in paths}
    if len(found) < len(paths):
        raise InputError(f"{folder} holds some files twice, plain and gzipped. Keep one of each.")
    return found


def file_contents(path: Path) -> dict[str, bytes]:
    """What a small folder or archive holds, by lower-case file name."""
    if not path.is_dir():
        return {name.name.lower(): content for name, content in _members(path)}
    files = visible_files(path)
    return {name: read_bytes(file, f"A file in {path}") for name, file in files.items()}


def _parse(records: list[StayFile], columns: Sequence[str]) -> pa.Table:
    """Files of one header are parsed together, as starting the parser costs more than a file."""
    header = records[0].header.decode("utf-8-sig", "replace")
    names = [key(name.strip('"')) for name in header.split(",")]
    wanted = [key(column) for column in columns]
    if missing := [column for column in columns if names.count(key(column)) != 1]:
        raise InputError(f"{records[0].description} must have one column named {missing[0]!r}.")
    with suppress(pa.ArrowException):
        text = pyarrow.csv.read_csv(
            pa.py_buffer(b"".join([b"\n", *(record.body for record in records)])),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names),
            convert_options=pyarrow.csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
            ),
        )
        if text.num_rows == sum(record.rows for record in records):
            return text.rename_columns(list(columns))
    if half := len(records) // 2:
        return pa.concat_tables([_parse(records[:half], columns), _parse(records[half:], columns)])
    raise InputError(f"{records[0].description} is cut mid-line or damaged. Copy it again.")


def _unpack(path: Path, folder: Path) -> Path:
    for name, content in _members(path):
        target = folder.joinpath(*(part for part in name.parts if part.strip("/.")))
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
    return folder


def _members(path: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    with open_bytes(path) as (packed, _):
        refuse_web_page(path, packed.read(200).decode("utf-8-sig", "replace"))
        packed.seek(0)
        with tarfile.open(fileobj=packed, mode="r|") as archive:
            for member in archive:
                if member.isfile() and (content := archive.extractfile(member)):
                    yield PurePosixPath(member.name), content.read()
        # Only reading to the end checks the gzip's checksum.
        packed.read()
