import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
from projects import Project

from mimicdp.config.sources import SOURCES


class ByName(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return str(Path(self.directory) / Path(path).name)


def test_resources_are_fetched_and_a_missing_one_can_be_put_in_place(
    reference, tmp_path, monkeypatch
):
    served = shutil.copytree(
        reference / "benchmark-resources", tmp_path / "served", ignore=lambda *_: ["valset.csv"]
    )
    demo = {"source": "mimic3_demo", "data_dir": str(reference / "mimic-iii-demo")}
    project = Project.create(tmp_path / "project", **demo)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(ByName, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        source = SOURCES["mimic3_demo"]
        local = {address + url.rpartition("/")[2]: each for url, each in source.resources.items()}
        monkeypatch.setitem(SOURCES, "mimic3_demo", replace(source, resources=local))
        output = project.refusal("features", "--keep-going")
        server.shutdown()
    missing = "downloads/benchmark_resources/valset.csv"
    assert any(address in line and missing in line for line in output.splitlines())
    shutil.copy(reference / "benchmark-resources/valset.csv", project.folder / missing)
    assert project.run("features")["download"] == 0
    assert len(pd.read_parquet(project.results / "data/features.parquet")) == 113
