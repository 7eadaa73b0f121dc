"""Ordinary forms of the raw tables give the very same data set as the clean ones."""

import csv
import gzip
import re

import pandas as pd
import pytest

from mimicdp.data.mimic import source
from mimicdp.data.reading import chunks

TABLES = [
    "PATIENTS", "ADMISSIONS", "ICUSTAYS", "DIAGNOSES_ICD", "D_ICD_DIAGNOSES",
    "CHARTEVENTS", "LABEVENTS", "OUTPUTEVENTS", "itemid_to_variable_map",
]  # fmt: skip
TIME = rb"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)"
NOTE = 'a "quoted", two-line\nnote'


def float_ids(table):
    ids = [name for name in table if name.endswith("ID")]
    return table.assign(**{name: table[name] + ".0" for name in ids})


def edited(change=lambda table: table, **options):
    return lambda hospital, name: hospital.edit(name, change, **options)


def rewritten(change):
    return lambda hospital, name: hospital.edit_bytes(name, change)


def gzipped(hospital, name):
    hospital.edit_bytes(name, gzip.compress)
    hospital.path(name).rename(hospital.folder / f"{name.title()}.CSV.gz")


def parquet(hospital, name, zone=None):
    text = dict.fromkeys(["ICD9_CODE", "VALUE"], str)
    table = pd.read_csv(hospital.path(name), dtype=text, keep_default_na=False, na_values=[""])
    for column in table.filter(regex="TIME$|^DO[BD]$"):
        table[column] = pd.to_datetime(table[column]).dt.tz_localize(zone)
    table.to_parquet(hospital.folder / f"{name}.parquet")
    hospital.path(name).unlink()


def joined_from_parts(content):
    header, *lines = content.splitlines(keepends=True)
    half = len(lines) // 2
    return b"".join([header, *lines[:half], b"\xef\xbb\xbf" + header, *lines[half:], header])


def in_parts(pattern):
    """Each table as three files, of which the last has its columns in another order."""

    def split(hospital, name):
        if name.islower():
            return
        table = hospital.read(name)
        hospital.path(name).unlink()
        for number, part in enumerate([table[::2], table[:0], table.iloc[1::2, ::-1]]):
            path = hospital.folder / pattern.format(name=name, number=number)
            path.parent.mkdir(exist_ok=True)
            save = part.to_parquet if path.suffix == ".parquet" else part.to_csv
            save(path, index=False)
        (path.parent / "_SUCCESS").touch()

    return split


FORMS = {
    "lower-case headers": edited(lambda table: table.rename(columns=str.lower)),
    "gzip under another case": gzipped,
    "gzip mixed with plain": lambda hospital, name: len(name) % 2 and gzipped(hospital, name),
    "two gzip members": rewritten(lambda b: gzip.compress(b[:99]) + gzip.compress(b[99:])),
    "all quoted": edited(quoting=csv.QUOTE_ALL),
    "extra column with line breaks": edited(lambda table: table.assign(NOTE=NOTE)),
    "rows and columns reversed": edited(lambda table: table.iloc[::-1, ::-1]),
    "byte-order mark and CRLF": edited(encoding="utf-8-sig", lineterminator="\r\n"),
    "UTF-16 with tabs": edited(encoding="utf-16", sep="\t"),
    "Latin-1": edited(lambda table: table.assign(NOTE="37 °C"), encoding="latin-1"),
    "blank lines": rewritten(lambda b: b"\n" + b.replace(b"\n", b"\n\r\n")),
    "lines of spaces": rewritten(lambda b: b.replace(b"\n", b"\n  \n", 3) + b" "),
    "ids as floats": edited(float_ids),
    "ISO times": rewritten(lambda b: re.sub(TIME, rb"\1T\2.000", b)),
    "Parquet": parquet,
    "Parquet in UTC beside CSV": lambda hospital, name: (
        len(name) % 2 and parquet(hospital, name, "UTC")
    ),
    "Parquet all in one zone": lambda hospital, name: parquet(hospital, name, "-05:00"),
    "a comma after every row": rewritten(
        lambda b: b.replace(b"\n", b",\n").replace(b",\n", b"\n", 1)
    ),
    "joined from parts": rewritten(joined_from_parts),
    "numbered parts": in_parts("{name}-{number:03}.csv.gz"),
    "a folder of Parquet files": in_parts("{name}/part-{number}.snappy.parquet"),
}


def assert_same(result, clean):
    assert (result.id, result.series_id) == (clean.result.id, clean.result.series_id)
    assert result.warnings == []


@pytest.mark.parametrize("form", FORMS)
def test_form_changes_nothing(hospital, clean, form):
    for name in TABLES:
        FORMS[form](hospital, name)
    assert_same(hospital.build(), clean)


def test_paths_stay_text(hospital, clean, tmp_path):
    awkward = tmp_path / """it's "my" [data] *?{x}; a=b\\"""
    awkward.mkdir()
    hospital.folder = hospital.folder.rename(awkward / "tables")
    assert_same(hospital.build(), clean)


def test_threads_buckets_and_chunks_change_nothing(hospital, clean, monkeypatch):
    hospital.edit("CHARTEVENTS", lambda table: table.sample(frac=1, random_state=0).assign(N=NOTE))
    monkeypatch.setattr(source, "PATIENTS_PER_BUCKET", 7)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 30_000)
    monkeypatch.setattr(chunks, "BLOCK_LENGTH", 777)
    assert_same(hospital.build(threads=2), clean)


def test_one_value_changes_the_id(hospital, clean):
    def raise_one_heart_rate(table):
        table.loc[table.index[table["ITEMID"] == "211"][0], "VALUE"] = "999"
        return table

    hospital.edit("CHARTEVENTS", raise_one_heart_rate)
    result = hospital.build()
    assert result.id != clean.result.id
    assert result.series_id != clean.result.series_id
