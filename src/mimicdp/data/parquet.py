"""Parquet files that carry a format version."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mimicdp.core.files import atomic, unreadable
from mimicdp.core.migrations import FORMAT_VERSION, upgrade

VERSION_KEY = b"mimicdp_format_version"


def write_parquet(path: Path, table: pa.Table) -> None:
    metadata = {**(table.schema.metadata or {}), VERSION_KEY: str(FORMAT_VERSION)}
    with atomic(path, private=True) as scratch, scratch.open("wb") as sink:
        # Dictionaries and statistics of measured values would take most of the time.
        text = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
        stamped = table.replace_schema_metadata(metadata)
        pq.write_table(stamped, sink, use_dictionary=text, write_statistics=False)


def read_parquet(path: Path) -> pa.Table:
    try:
        # ParquetFile, unlike read_table, does not import pandas.
        table = pq.ParquetFile(path).read(use_threads=False)
    except (OSError, pa.ArrowException):
        raise unreadable(path, "it is missing, cut short or damaged") from None
    # The analyses of release 1 wrote no version.
    version = (table.schema.metadata or {}).get(VERSION_KEY, b"1")
    return upgrade("table", path, version.decode(), table)
