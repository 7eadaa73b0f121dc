"""Reading config files, and merging them as Snakemake does."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from mimicdp.config.messages import describe
from mimicdp.config.settings import Settings
from mimicdp.core.errors import InputError

MAIN_CONFIG = Path("config/config.yaml")
MAX_BYTES, MAX_VALUES, MAX_DEPTH = 1_000_000, 200_000, 30


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        # YAML keeps the last of two equal keys, which would drop an edit without a word.
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats {key.value!r}")
            seen.add(str(key.value))
        return node

    def get_single_node(self) -> yaml.Node | None:
        root = super().get_single_node()
        # An alias counts each time it is used. A few lines can stand for billions of values.
        waiting, count = [(root, 0)], 0
        while waiting:
            node, depth = waiting.pop()
            if isinstance(node, yaml.CollectionNode):
                pairs = isinstance(node, yaml.MappingNode)
                inner = [*itertools.chain(*node.value)] if pairs else node.value
                waiting += [(each, depth + 1) for each in inner]
                count += len(inner)
            if count > MAX_VALUES or depth > MAX_DEPTH:
                raise RecursionError
        return root


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise InputError(f"{path} is above the limit of {MAX_BYTES:,} bytes for a config.")
        # From bytes, the loader honours the byte-order marks that Windows editors write.
        content = yaml.load(raw, _Loader)
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Run this in the project folder; "
            "`mimicdp init DIR` makes one."
        ) from None
    except RecursionError:
        raise InputError(
            f"{path} passes the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels once its "
            "aliases are spelt out. Remove any alias that multiplies or contains itself."
        ) from None
    except yaml.reader.ReaderError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.YAMLError as error:
        raise InputError(
            f"{path} is not valid YAML: {error}\nGive each key once, indent with spaces, "
            "and put paths with backslashes in single quotes."
        ) from None
    if not isinstance(content, dict | None):
        raise InputError(f"{path} should hold `key: value` lines, like {MAIN_CONFIG}.")
    return content or {}


def merge(base: Mapping[str, Any], overlay: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge, and everything else is replaced."""
    merged = dict(base)
    for key, value in overlay.items():
        below = merged.get(key)
        nested = isinstance(value, Mapping) and isinstance(below, Mapping)
        same_kind = nested and ("choices" in value) == ("choices" in below)  # type: ignore[operator]
        merged[key] = merge(below, value) if same_kind else value  # type: ignore[arg-type]
    return merged


def _with_nulls(value: Any) -> Any:
    # `--config key=null` arrives as text.
    if isinstance(value, Mapping):
        return {key: _with_nulls(each) for key, each in value.items()}
    return None if value in ("null", "None") else value


def load_config(files: Sequence[Path], overrides: Mapping[str, Any]) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for layer in [*map(read_yaml, files), _with_nulls(overrides)]:
        config = merge(config, layer)
    return config


def load_settings(files: Sequence[Path], overrides: Mapping[str, Any]) -> Settings:
    sources = ", ".join(map(str, files)) + (" and --config" if overrides else "")
    try:
        settings = Settings.model_validate(load_config(files, overrides))
    except ValidationError as error:
        raise InputError(f"The config ({sources}) is not valid:\n  {describe(error)}") from None
    if not settings.run:
        raise InputError(f"The config ({sources}) is not valid:\n  run: list at least 1 entry")
    return settings
