"""The --configfile and --config flags, which work as Snakemake's do."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import yaml

from mimicdp.config.loading import MAIN_CONFIG, load_settings, merge
from mimicdp.config.settings import Settings
from mimicdp.core.errors import InputError


def add_config_flags(parser: ArgumentParser) -> None:
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    parser.add_argument("--configfile", type=Path, metavar="FILE", help="as for snakemake", **many)
    parser.add_argument("--config", metavar="KEY=VALUE", help="as for snakemake", **many)


def read_settings(arguments: Namespace) -> Settings:
    overrides: dict[str, Any] = {}
    for entry in arguments.config:
        key, equals, text = entry.partition("=")
        try:
            value = yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError:
            value = text
        if not equals:
            raise InputError(f"--config takes KEY=VALUE, got {entry!r}.")
        overrides = merge(overrides, {key: value})
    return load_settings([MAIN_CONFIG, *arguments.configfile], overrides)
