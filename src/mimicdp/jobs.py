"""What the rules run: `python -m mimicdp.jobs JOB LOG ARGUMENT...`. Not a public interface.

Each job imports only what it uses, since start-up dominates small runs.
"""

import gc
import json
import logging
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from mimicdp.errors import InputError
from mimicdp.files import private_folder, read_json, write_json, write_text

logger = logging.getLogger("mimicdp")


def download(path: str, url: str, checksum: str) -> None:
    from mimicdp.data.download import fetch
    from mimicdp.data.locations import Download

    fetch(Download(Path(path), url, checksum))


def extract(request: str, folder: str, threads: str, memory_mb: str) -> None:
    from mimicdp.config.data import DataSettings
    from mimicdp.data.build import build

    private_folder(Path(folder).parent)
    settings = DataSettings(**json.loads(request)["config"])
    build(settings, private_folder(Path(folder)), threads=int(threads), memory_mb=int(memory_mb))


def publish(folder: str, stamp: str, request: str) -> None:
    for path in Path(folder).iterdir():
        target = Path(folder).parent / path.name
        target.unlink(missing_ok=True)
        path.chmod(0o600)
        shutil.move(path, target)
        target.touch()
    record(stamp, request)


def record(stamp: str, request: str) -> None:
    """Replace a stage's stamp, and remove the figures that the config no longer draws."""
    path, content = Path(stamp), json.loads(request)
    for old in path.parent.glob(f"{path.name.split('-')[0]}-*.json"):
        for name in {*read_json(old).get("figures", ())} - {*content.get("figures", ())}:
            for figure in path.parent.parent.glob(f"figures/{name}.*"):
                figure.unlink()
        old.unlink()
    write_json(path, content)


def study(request: str, marker: str, results_dir: str, device: str) -> None:
    from mimicdp.config.study import Study
    from mimicdp.search.job import complete_study

    trials = int(Path(marker).stem[1:])
    result = complete_study(Study(**json.loads(request)), trials, Path(results_dir), device)
    write_json(Path(marker), result, private=True)


def bundle(request: str, marker: str, results_dir: str, device: str) -> None:
    """Run several studies side by side, each in a process of its own."""
    jobs, results = {}, Path(results_dir)
    for entry, content in json.loads(request).items():
        study_id, trials = entry.split("-")
        log = private_folder(results / "studies" / study_id) / "bundle.log"
        arguments = [log, content, log.with_name(f"{trials}.json"), results, device]
        jobs[log] = subprocess.Popen([sys.executable, "-m", "mimicdp.jobs", "study", *arguments])
        logger.info("Study %s logs to %s.", study_id, log)
    if failed := [str(log) for log, job in jobs.items() if job.wait()]:
        raise InputError(f"Some studies failed; see {', '.join(failed)}.")
    write_text(Path(marker), "")


def analysis(request: str, marker: str, results_dir: str, device: str = "") -> None:
    from mimicdp.analyses.context import Context, is_finished, run_analysis
    from mimicdp.config.analyses import Analysis

    task, results = Analysis(**json.loads(request)), Path(results_dir)
    if not is_finished(task, results) and device:
        from mimicdp.device import claim_device

        with claim_device(device, results) as claimed:
            run_analysis(task, Context(task.inputs, results, claimed))
    elif not is_finished(task, results):
        run_analysis(task, Context(task.inputs, results))
    write_text(Path(marker), "", private=True)


def tables(group: str, stamp: str) -> None:
    from mimicdp.config.settings import Settings
    from mimicdp.evaluation.results import Results
    from mimicdp.evaluation.tables import write_tables

    results = Results(Settings(**read_json(Path(stamp))["config"]))
    write_tables(group, results, results.folder)


def figure(name: str, stamp: str, results_dir: str) -> None:
    from mimicdp.config.settings import Plot
    from mimicdp.figures.drawing import write_figure

    write_figure(name, Path(results_dir), Plot(**read_json(Path(stamp))["plot"]))


def report(stamp: str, results_dir: str) -> None:
    from mimicdp.report.page import write_report

    request = read_json(Path(stamp))
    write_report(Path(results_dir), request["figures"], request["config"])


JOBS = (download, extract, publish, record, study, bundle, analysis, tables, figure, report)


def main(name: str, log: str, *arguments: str) -> int:
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.WARNING)
    terminal.setFormatter(logging.Formatter("mimicdp: %(message)s"))
    handlers: list[logging.Handler] = [logging.FileHandler(log, encoding="utf-8"), terminal]
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=handlers)
    logger.setLevel(logging.INFO)
    gc.set_threshold(100_000)  # collecting during the large imports costs a fifth of their time
    start = time.perf_counter()
    try:
        next(job for job in JOBS if job.__name__ == name)(*arguments)
    except InputError as error:
        logger.error("%s", error)
    except OSError as error:
        logger.error("%s. Finished work is kept: mend this and run snakemake again.", error)
    except Exception:
        logger.exception("The job %s failed.", name)
    else:
        logger.info("Done in %.1f s.", time.perf_counter() - start)
        return 0
    return 1


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    logging.shutdown()
    os._exit(status)  # every file is closed, and unloading torch would take another half second
