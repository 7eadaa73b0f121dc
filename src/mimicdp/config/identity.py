"""Content-derived ids: of settings, and of the logic of source files."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent.parent

# Whatever can change a trial's outcome. The store, the runner and the figures cannot.
TRAINING_CODE = (
    "config/hyperparameters.py",
    "config/space.py",
    "data/dataset.py",
    "evaluation/auc.py",
    "privacy/accounting.py",
    "privacy/plan.py",
    "search/pruning.py",
    "search/reinforcement.py",
    "search/samplers.py",
    "search/trial.py",
    "training/*.py",
)
SOURCES = (".py", ".html", ".css")
_NOT_LOGIC = {"annotation", "ctx", "kind", "returns", "type_comment", "type_ignores"}


def digest(content: Any, length: int = 16) -> str:
    text = json.dumps(content, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


@cache
def code_digest(*patterns: str) -> str:
    files = sorted(p for pattern in patterns for p in PACKAGE.glob(pattern) if p.suffix in SOURCES)
    return "v" + digest([_content(path) for path in files], 10)


def _content(path: Path) -> Any:
    return logic(ast.parse(path.read_bytes())) if path.suffix == ".py" else path.read_bytes()


def training_code() -> str:
    return code_digest(*TRAINING_CODE)


def logic(node: Any) -> Any:
    """A syntax tree without docstrings, type hints, or what varies between Python versions."""
    if isinstance(node, list):
        return [logic(item) for item in node if not _is_filler(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["f", [part for part in logic(node.values) if part != "''"]]
    if not isinstance(node, ast.AST):
        return node
    # Newer Pythons add fields, which stay empty in code that older ones can run.
    fields = {name: logic(value) for name, value in ast.iter_fields(node) if name not in _NOT_LOGIC}
    return [type(node).__name__, {k: v for k, v in fields.items() if v not in (None, [])}]


def _is_filler(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
