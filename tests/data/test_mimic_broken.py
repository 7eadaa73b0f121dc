"""Broken raw tables are refused by file and cause, without a patient's values."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest

from mimicdp.core.errors import InputError
from mimicdp.data.mimic import published, source
from mimicdp.data.reading import chunks

LOGIN_PAGE = b"\n<!DOCTYPE html>\n<html><body>Log in</body></html>\n"


def refusal(hospital, **keys):
    with pytest.raises(InputError) as caught:
        hospital.build(**keys)
    error = caught.value
    assert error.__cause__ is None and (error.__context__ is None or error.__suppress_context__)
    message = str(error).replace(str(hospital.folder.parent), "")
    assert not re.search(r"\d{6}|\d{4}-\d\d-\d\d", message), "an admission id or a date"
    assert not list(hospital.folder.parent.glob("tmp*/*"))
    return message


def day_first(content):
    return re.sub(rb"(\d{4})-(\d\d)-(\d\d)", rb"\3/\2/\1", content)


def wrong_checksum(content):
    packed = gzip.compress(content)
    return packed[:-8] + bytes(4) + packed[-4:]


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("CHARTEVENTS", lambda b: gzip.compress(b)[:-2000], "truncated"),
        ("CHARTEVENTS", lambda b: gzip.compress(b)[:-4], "truncated"),
        ("CHARTEVENTS", wrong_checksum, "damaged"),
        ("CHARTEVENTS", lambda b: b[:-40], "fewer fields"),
        ("CHARTEVENTS", lambda b: b[: b.rindex(b'"')], "never closes"),
        ("CHARTEVENTS", lambda b: b + b"x" * 1_100_000, "limit"),
        ("CHARTEVENTS", lambda b: b[: b.index(b"\n") + 1], "no rows"),
        ("CHARTEVENTS", lambda b: re.sub(rb" \d\d:\d\d:\d\d", b"", b), "time of day"),
        ("CHARTEVENTS", day_first, "day or month first"),
        ("ADMISSIONS", day_first, "day or month first"),
        ("ADMISSIONS", lambda b: b"", "empty"),
        ("ADMISSIONS", lambda b: LOGIN_PAGE, "login page"),
        ("ADMISSIONS", lambda b: b[:-1] + b",1,2\n", "more fields"),
        ("ICUSTAYS", lambda b: re.sub(rb"(:\d\d:\d\d)", rb"\1+02:00", b), "zone"),
        ("PATIENTS", lambda b: b"PK\x03\x04" + b, "zip"),
        ("PATIENTS", lambda b: b"PAR1" + b, "Parquet"),
        ("DIAGNOSES_ICD", lambda b: b.replace(b'"0389"', b"389"), "leading zeros"),
        ("D_ICD_DIAGNOSES", lambda b: b.replace(b'"0389"', b"389"), "leading zeros"),
        ("DIAGNOSES_ICD", lambda b: b.replace(b'"4019"', b"401.9"), "points"),
        ("itemid_to_variable_map", lambda b: b[: b.index(b"pH")], "no ready item for pH"),
        ("testset", lambda b: LOGIN_PAGE, "login page"),
        ("testset", lambda b: b[:-2], "0 or 1"),
    ],
)
def test_damaged_file(hospital, name, change, cause):
    hospital.edit_bytes(name, change)
    message = refusal(hospital)
    assert name in message and cause in message


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("ICUSTAYS", lambda t: pd.concat([t, t[:1]]), "'icustay_id'.*duplicate"),
        ("ICUSTAYS", lambda t: t.assign(LOS="inf"), "'los'.*infinite"),
        ("ICUSTAYS", lambda t: t.assign(HADM_ID="7.5"), "hadm_id.*whole number"),
        ("ICUSTAYS", lambda t: t.assign(LAST_WARDID="0"), "empty.*no transfer"),
        ("ICUSTAYS", lambda t: t.rename(columns={"ICUSTAY_ID": "stay_id"}), "source: mimic4"),
        ("PATIENTS", lambda t: t.assign(DOB=""), "empty.*aged 18"),
        ("DIAGNOSES_ICD", lambda t: t.assign(ICD9_CODE="V9999"), "empty.*has a diagnosis"),
        ("DIAGNOSES_ICD", lambda t: t.assign(ICD9_CODE="4019"), "both classes in the val"),
        ("CHARTEVENTS", lambda t: t.assign(VALUE=t["VALUE"].str.replace(".", ",")), "commas"),
        ("CHARTEVENTS", lambda t: t.assign(VALUE=" " + t["VALUE"]), "cannot be read.*padded"),
        ("CHARTEVENTS", lambda t: t.assign(itemid="1"), "two columns named 'itemid'"),
    ],
)
def test_wrong_content(hospital, name, change, cause):
    hospital.edit(name, change)
    assert re.search(cause, refusal(hospital))


def test_every_table_is_checked_before_the_scan(hospital, monkeypatch):
    monkeypatch.setattr(source, "scan_events", lambda *_: pytest.fail("the scan began"))
    hospital.edit("CHARTEVENTS", lambda table: table.drop(columns="VALUEUOM"))
    assert re.search("CHARTEVENTS.csv has no column named 'valueuom'", refusal(hospital))
    hospital.path("LABEVENTS").unlink()
    assert "no table LABEVENTS" in refusal(hospital)


def test_mimic_iv_folder(hospital):
    (hospital.folder / "iv" / "hosp").mkdir(parents=True)
    assert "Set source: mimic4" in refusal(hospital, data_dir=hospital.folder / "iv")


def test_two_copies_of_a_table(hospital):
    (hospital.folder / "patients.csv.gz").touch()
    assert "both PATIENTS.csv and patients.csv.gz" in refusal(hospital)


def test_mimic_iii_given_as_mimic_iv(hospital):
    assert "Set source: mimic3" in refusal(hospital, source="mimic4")


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["-000.csv", "-002.csv"], "part 1 is missing"),
        (["_2.csv", "_3.csv"], "part 1 is missing"),
        (["-0-of-3.csv", "-1-of-3.csv"], "part 2 is missing"),
        (["-0.csv", "-0.csv.gz"], "holds both"),
        (["-0.csv", "/all.csv"], "holds both"),
    ],
)
def test_parts_that_do_not_add_up(hospital, names, cause):
    for ending in names:
        (part := hospital.folder / f"LABEVENTS{ending}").parent.mkdir(exist_ok=True)
        part.write_bytes(hospital.path("LABEVENTS").read_bytes())
    hospital.path("LABEVENTS").unlink()
    assert cause in refusal(hospital)


def test_a_time_zone_in_one_parquet_table(hospital):
    table = hospital.read("LABEVENTS")
    table["CHARTTIME"] = pd.to_datetime(table["CHARTTIME"]).dt.tz_localize("-05:00")
    table.to_parquet(hospital.folder / "LABEVENTS.parquet")
    hospital.path("LABEVENTS").unlink()
    assert "LABEVENTS.parquet: column charttime has the time zone -05:00" in refusal(hospital)


@pytest.mark.parametrize(
    ("endings", "cause"),
    [({1000: ","}, "more fields"), ({1000: '"a', 1004: 'b"'}, "a quote opens on one line")],
)
def test_a_shifted_or_swallowed_row_is_named_by_its_line(hospital, monkeypatch, endings, cause):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 30_000)
    monkeypatch.setattr(chunks, "BLOCK_LENGTH", 777)
    hospital.edit("CHARTEVENTS", lambda table: table.assign(NOTE=""))
    lines = hospital.path("CHARTEVENTS").read_text().splitlines()
    lines = [line + endings.get(number, "") for number, line in enumerate(lines, 1)]
    hospital.path("CHARTEVENTS").write_text("\n".join(lines) + "\n")
    assert re.search(f"CHARTEVENTS.csv, line 1,000: .*{cause}", refusal(hospital))


def test_empty_split(hospital):
    hospital.edit_bytes("valset", lambda content: content.replace(b",1", b",0"))
    assert re.search("val split .* is empty", refusal(hospital))


def test_cut_definitions(hospital):
    path = hospital.folder / "hcup_ccs_2015_definitions.yaml"
    path.write_text(path.read_text().partition("Essential")[0])
    assert "in no group" in refusal(hospital)


def test_junk_is_dropped_and_counted(hospital, clean):
    def add_junk(table):
        rows = table[table["ITEMID"] == "618"][:1]
        junk = [rows.assign(VALUE=text) for text in (">60/minute", "inf", "1e999", "NA")]
        return pd.concat([table, *junk])

    hospital.edit("CHARTEVENTS", add_junk)
    result = hospital.build()
    before, after = (
        pd.read_csv(found.folder / "dropped_values.csv", index_col="variable")["dropped"]
        for found in (clean.result, result)
    )
    assert result.id == clean.result.id
    assert (after - before)[after != before].to_dict() == {"Respiratory rate": 3}


def test_a_mostly_unreadable_variable_is_warned_of(hospital):
    hospital.edit("LABEVENTS", lambda table: table.assign(VALUE="pH " + table["VALUE"]))
    assert any("100% of the values of pH" in warning for warning in hospital.build().warnings)


def test_a_cut_in_the_last_field_is_warned_of(hospital):
    hospital.edit_bytes("ICUSTAYS", lambda content: content[:-4])
    assert "ICUSTAYS.csv has no line end" in hospital.build().warnings[0]


def test_an_unknown_folder_is_not_named_as_a_release(hospital):
    (hospital.folder / published.MARKER).unlink()
    result = hospital.build()
    assert (result.name, result.synthetic) == ("MIMIC-III (partial or altered)", False)
    assert f"{len(hospital.read('CHARTEVENTS')):,} CHARTEVENTS rows" in result.warnings[0]


@pytest.mark.parametrize(
    ("rows", "test_stays", "shift", "warning"),
    [
        (330_712_483, 6281, 0, None),
        (330_712_482, 6281, 0, "330,712,482 CHARTEVENTS rows instead of 330,712,483"),
        (330_712_483, 6000, 0, "6,000 test stays instead of 6,281"),
        (330_712_483, 6281, 0.01, "prevalence of 25 labels"),
    ],
)
def test_comparison_with_the_full_release(caplog, rows, test_stays, shift, warning):
    stays = pd.DataFrame({"split": ["train"] * 35_621 + ["test"] * test_stays})
    stays["patient"] = stays.index
    place = np.arange(len(stays)) / 35_621
    labels = pd.DataFrame({name: place < p + shift for name, p in published.PREVALENCE.items()})
    name = published.release_name({"CHARTEVENTS rows": rows}, stays, labels, "phenotyping")
    assert (name == "MIMIC-III") == (warning is None)
    assert warning in caplog.text if warning else not caplog.text
