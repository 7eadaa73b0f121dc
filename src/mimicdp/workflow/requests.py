"""How settings reach a rule: as a request, a small input file that is named after its content.

A request that its rule has not yet fulfilled is written anew while Snakemake plans. It is then
newer than the rule's outputs, so the rule runs, with or without Snakemake's own records.
"""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from mimicdp import WORKFLOW
from mimicdp.config.identity import digest
from mimicdp.core.errors import InputError
from mimicdp.core.files import read_json, write_json, write_text
from mimicdp.workflow.ownership import INTERNAL, OwnedFiles, staging

Request = dict[str, Any]

PACKAGE = Path(__file__).parents[1]
FULFILLED = "fulfilled"  # holds the name of the request from which the outputs were made


def request_path(results_dir: Path, rule: str, content: Request) -> Path:
    return results_dir / INTERNAL / "requests" / rule / f"{digest(content)}.json"


def is_fulfilled(path: Path) -> bool:
    record = path.parent / FULFILLED
    return path.is_file() and record.exists() and record.read_text() == path.name


def place_request(path: Path, content: Request) -> None:
    """The random `issue` tells this placing from an earlier one of the same content."""
    write_json(path, content | {"issue": uuid.uuid4().hex})


def withdraw_open_requests(results_dir: Path) -> None:
    """Stop the jobs that outlived an earlier run from publishing what they were asked for."""
    for path in results_dir.glob(f"{INTERNAL}/requests/*/*.json"):
        if not is_fulfilled(path):
            path.unlink()


@contextmanager
def fulfilling(request: str, results_dir: Path) -> Iterator[tuple[Request, Path]]:
    """Yield a request's content and a folder to write into, then publish what was written."""
    path = Path(request)
    content = read_json(path)
    (path.parent / FULFILLED).unlink(missing_ok=True)
    with staging(results_dir) as stage:
        yield content, stage
        with OwnedFiles.locked(results_dir) as ledger:
            if not path.exists() or read_json(path) != content:
                raise InputError(f"A newer run has taken over {results_dir}, so this job stops.")
            written = ledger.publish(stage)
            if (stage / "predictions").exists():  # those of models that are no longer run must go
                ledger.remove(n for n in ledger.names - written if n.startswith("predictions/"))
            write_text(path.parent / FULFILLED, path.name)
            for earlier in {*path.parent.glob("*.json")} - {path}:
                earlier.unlink()


@cache
def package_digest() -> str:
    """Goes into the requests of what is cheap to make again, so that any fix renews it."""
    found = hashlib.sha256()
    for root in (PACKAGE, WORKFLOW.parent):
        for path in sorted(root.rglob("[!.]*")):
            if path.is_file() and path.suffix != ".pyc":
                found.update(path.read_bytes())
    return found.hexdigest()[:16]


def file_digest(paths: list[Path]) -> str:
    return digest([(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths])
