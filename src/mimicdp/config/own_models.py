"""A user's model as planning sees it: a file that is read but never run, and its arguments."""

import ast
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from mimicdp.config.identity import digest
from mimicdp.core.errors import InputError

OWN_MODEL = re.compile(r"(?!\d)\w+(\.(?!\d)\w+)*:(?!\d)\w+")
ARGUMENT = "arguments."  # `arguments: {hidden: 64}` is the setting `arguments.hidden`
WORDS = {"true": True, "false": False, "null": None}


def parse_argument(name: str, value: Any) -> Any:
    """YAML reads 1e-5 as text, and --config does so with every value."""
    if isinstance(value, list | tuple):
        return tuple(parse_argument(name, each) for each in value)
    if isinstance(value, str):
        for kind in (int, float):
            with suppress(ValueError):
                if math.isfinite(number := kind(value)):
                    return number
        return WORDS.get(value, value)
    if value is None or (isinstance(value, int | float) and math.isfinite(value)):
        return value
    raise ValueError(f"{name} should be a finite number, text, true, false, null or a list")


def _files_of(module: Path) -> list[Path]:
    return [path for path in (module / "__init__.py", module.with_suffix(".py")) if path.is_file()]


def model_file(model: str) -> Path:
    module = Path(*model.partition(":")[0].split("."))
    if not (files := _files_of(module)):
        raise InputError(f"model: {model} needs the file {module}.py in the project's folder.")
    return files[0]


@lru_cache(maxsize=256)
def _imports(source: bytes, path: Path) -> list[Path]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not valid Python: {error}") from None
    return [module for node in nodes for module in _imported(node, path)]


def _imported(node: ast.AST, path: Path) -> Iterator[Path]:
    """Where each module that the statement may import would lie, and the packages around it."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        level = min(getattr(node, "level", 0), len(path.parents))
        package = path.parents[level - 1] if level else Path()
        for alias in node.names:
            parts = f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".").split(".")
            yield from (package.joinpath(*parts[: end + 1]) for end in range(len(parts)))


def file_revision(model: str) -> str:
    """A digest of the model's file, and of the project's files that it imports."""
    texts, waiting = {}, [model_file(model)]
    while waiting:
        path = waiting.pop()
        if path.as_posix() not in texts:
            source = path.read_bytes()
            # A checkout that changes the line endings should retrain nothing.
            texts[path.as_posix()] = b"\n".join(source.splitlines()).hex()
            waiting += [file for module in _imports(source, path) for file in _files_of(module)]
    return "+" + digest(texts)
