"""A user's own model: `model: my_models:build`, behind the same input layer as ours."""

import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import Any

from torch import nn

from mimicdp.config.hyperparameters import Hyperparameters
from mimicdp.config.own_models import OWN_MODEL, file_revision, model_file
from mimicdp.config.study import Study
from mimicdp.core.errors import InputError
from mimicdp.training.model import InputLayer, Shape

Builder = Callable[..., nn.Module]
_pinned: dict[str, Builder] = {}


def build(settings: Hyperparameters, shape: Shape, *, private: bool) -> nn.Module:
    return build_with(builder_of(settings.model), settings, shape)


def builder_of(model: str) -> Builder:
    return _pinned.get(model) or import_builder(model)


def import_builder(model: str) -> Builder:
    """Runs the project's file that "module:function" names."""
    if not OWN_MODEL.fullmatch(model):
        raise InputError(f"{model!r} should name a file and a function, as in my_models:build.")
    path, (module, name) = model_file(model), model.split(":")
    with explained(model, "importing its file"):
        loaded = _run_file(module, path.resolve(), file_revision(model))
    if not callable(function := getattr(loaded, name, None)):
        raise InputError(f"model: {model} needs a function {name}(inputs, outputs) in {path}.")
    return function


def build_with(function: Builder, settings: Hyperparameters, shape: Shape) -> nn.Module:
    first = InputLayer(settings, shape)
    given = "".join(f", {name}={value!r}" for name, value in settings.arguments.items())
    with explained(settings.model, f"the call with ({first.outputs}, {shape.outputs}{given})"):
        module = function(first.outputs, shape.outputs, **settings.arguments)
    if not isinstance(module, nn.Module):
        raise InputError(
            f"model: {settings.model} returned {type(module).__name__}, not a torch.nn.Module."
        )
    return nn.Sequential(first, module)


def check_unchanged(study: Study) -> None:
    """Refuse to train an edited model under the old one's id."""
    model = study.fixed.get("model", "")
    if ":" in model and not study.code.endswith(file_revision(model)):
        raise InputError(
            f"{model_file(model)} changed after study {study.id} was planned. Its finished trials "
            "are kept. Run snakemake again, which trains the edited model under a new id."
        )


@contextmanager
def pinned_model(model: str) -> Iterator[None]:
    """Let the user's file as it is now serve every build within, however it is edited meanwhile."""
    if ":" not in model or model in _pinned:
        yield
        return
    _pinned[model] = import_builder(model)
    try:
        yield
    finally:
        del _pinned[model]


@contextmanager
def planned_model(study: Study) -> Iterator[None]:
    """Build only the model that the study's id stands for, and fail if its files change."""
    check_unchanged(study)
    with pinned_model(study.fixed.get("model", "")):
        check_unchanged(study)  # it may have changed while it loaded
        yield
    check_unchanged(study)  # the function may import more of the project's files as it runs


@cache
def _run_file(name: str, path: Path, revision: str) -> ModuleType:
    # By path, so that an installed package of the same name cannot stand in for it.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # for the project's other files that it imports
    spec: Any = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    # Python's cached bytecode would miss an edit of equal length within the same second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


@contextmanager
def explained(model: str, action: str) -> Iterator[None]:
    """Turn a fault in the user's code into a message with their file and line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        file = Path(*model.partition(":")[0].split(".")).name + ".py"
        lines = [f.lineno for f in extract_tb(error.__traceback__) if Path(f.filename).name == file]
        place = f" at line {lines[-1]} of {file}" if lines else ""
        raise InputError(
            f"model: {model}: {action} failed{place}: {type(error).__name__}: {error}\n"
            "docs/models.md says what a model must do, and how to search whole numbers."
        ) from error
