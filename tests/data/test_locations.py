import gzip
import hashlib
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from mimicdp.config.data import DataSettings
from mimicdp.core.errors import InputError
from mimicdp.data.download import fetch
from mimicdp.data.locations import Download, check_source, downloads, user_files

CONTENT = b"a,b\n1,2\n"
CHECKSUM = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "good.csv").write_bytes(CONTENT)
    (tmp_path / "login.csv").write_bytes(b"<html>")
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner/Good.csv", CONTENT)
        archive.writestr("other.csv", b"c\n")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{http.server_port}/"
        http.shutdown()


def test_a_download_is_fetched_once(server, tmp_path):
    target = tmp_path / "new" / "table.csv"
    fetch(Download(target, server + "good.csv", CHECKSUM))
    fetch(Download(target, server + "absent.csv", CHECKSUM))
    assert target.read_bytes() == CONTENT


def test_one_file_of_an_archive_is_fetched(server, tmp_path):
    target = tmp_path / "new" / "good.csv"
    fetch(Download(target, server + "all.zip#good.csv", CHECKSUM))
    assert [path.read_bytes() for path in target.parent.iterdir()] == [CONTENT]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent.csv", "404"),
        ("login.csv", "another checksum"),
        ("login.csv#good.csv", "another checksum"),
        ("all.zip#other.csv", "another checksum"),
        ("all.zip#absent.csv", "another checksum"),
    ],
)
def test_a_failed_download_says_what_to_put_where(server, tmp_path, name, cause):
    target = tmp_path / "new" / "table.csv"
    with pytest.raises(InputError) as caught:
        fetch(Download(target, server + name, CHECKSUM))
    address = server + name.partition("#")[0]
    assert all(part in str(caught.value) for part in (cause, address, str(target)))
    assert not list(target.parent.iterdir())


def test_checksums_are_those_of_the_reference_files(reference):
    wanted = downloads(DataSettings(source="mimic3_demo")) + downloads(DataSettings(source="mnist"))
    assert len(wanted) == 8 + 4 + 4
    for download in wanted:
        if download.path.parent.name == "mimic3_demo":
            packed = reference / "mimic-iii-demo" / f"{download.path.name}.gz"
            content = gzip.decompress(packed.read_bytes())
        else:
            content = next(reference.glob(f"*/{download.path.name}")).read_bytes()
        assert hashlib.sha256(content).hexdigest() == download.checksum


def test_checksums_of_mimic_ivs_demo_and_of_diabetes(reference):
    published = (reference / "mimic-iv-demo/SHA256SUMS.txt").read_text()
    tables = downloads(DataSettings(source="mimic4_demo", resources_dir=reference))
    assert len(tables) == 7
    assert all(f"{each.checksum} {each.url.partition('2.2/')[2]}" in published for each in tables)
    [download] = downloads(DataSettings(source="diabetes130"))
    packed = reference / "diabetes130" / f"{download.path.name}.gz"
    assert hashlib.sha256(gzip.decompress(packed.read_bytes())).hexdigest() == download.checksum


def test_given_folders_replace_downloads(hospital):
    (hospital.folder / "NOTEEVENTS.csv").touch()
    settings = DataSettings(data_dir=hospital.folder, resources_dir=hospital.folder)
    assert downloads(settings) == []
    unread = {path.name for path in set(hospital.folder.iterdir()) - set(user_files(settings))}
    assert unread == {"NOTEEVENTS.csv", "SYNTHETIC.txt"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, r"(?s)physionet\.org.*data_dir.*--configfile config/presets/quick\.yaml"),
        ({"data_dir": "no such folder"}, "data_dir is no such folder, which does not exist"),
        ({"source": "mimic3_demo", "resources_dir": "gone"}, "resources_dir is gone"),
        ({"data_dir": __file__}, "must name a folder"),
        ({"source": "synthetic", "data_dir": "."}, "would not read data_dir"),
    ],
)
def test_check_source(keys, message):
    with pytest.raises(InputError, match=message):
        check_source(DataSettings(**keys))


def test_planning_imports_nothing_heavy():
    code = "import sys, mimicdp.data.locations; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"duckdb", "pandas", "numpy", "pooch"} & set(loaded)
