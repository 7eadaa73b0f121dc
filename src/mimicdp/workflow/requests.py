"""How settings reach a rule: as a small input file, named after its content.

A request that its rule has not yet fulfilled is written anew while Snakemake plans. It is then
newer than the rule's outputs, so the rule runs, with or without Snakemake's own records.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from mimicdp.config.identity import digest
from mimicdp.core.files import read_json, write_json, write_text

PACKAGE = Path(__file__).parents[1]
FULFILLED = "fulfilled"  # holds the name of the request from which the outputs were made


def request_path(root: Path, rule: str, content: dict[str, Any]) -> Path:
    return root / rule / f"{digest(content)}.json"


def fulfilled_request(folder: Path) -> Path | None:
    record = folder / FULFILLED
    path = folder / record.read_text() if record.exists() else None
    return path if path and path.is_file() else None


def place_request(path: Path, content: dict[str, Any]) -> None:
    if fulfilled_request(path.parent) != path:
        write_json(path, content)


@contextmanager
def fulfilling(request: str) -> Iterator[dict[str, Any]]:
    """Yield a request's content, and record that it was fulfilled if the job succeeds."""
    path = Path(request)
    (path.parent / FULFILLED).unlink(missing_ok=True)
    yield read_json(path)
    write_text(path.parent / FULFILLED, path.name)
    for earlier in {*path.parent.glob("*.json")} - {path}:
        earlier.unlink()


@cache
def code_digest(*parts: str) -> str:
    """Goes into the requests of what is cheap to make again, so that an upgrade renews it."""
    paths = sorted(
        path for part in parts for path in (PACKAGE / part, *PACKAGE.glob(f"{part}/**/*"))
    )
    return digest([path.read_bytes() for path in paths if path.suffix in (".py", ".html", ".css")])


def file_digest(paths: list[Path]) -> str:
    return digest([(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths])
