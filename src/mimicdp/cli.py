"""The `mimicdp` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from mimicdp.config.loading import MAIN_CONFIG, load_settings, merge
from mimicdp.config.settings import Settings
from mimicdp.errors import InputError


def _parser() -> argparse.ArgumentParser:
    config = argparse.ArgumentParser(add_help=False)
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    config.add_argument("--configfile", type=Path, metavar="FILE", help="as for snakemake", **many)
    config.add_argument("--config", metavar="KEY=VALUE", help="as for snakemake", **many)
    parser = argparse.ArgumentParser(prog="mimicdp", description="`snakemake` runs the workflow.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, text: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=text, parents=parents)

    command("init", "make a project folder, overwriting nothing").add_argument("folder", type=Path)
    command("status", "show how far each experiment has come", config)
    command("estimate", "time a few steps here, and predict the config's compute", config)
    command("partial", "write tables, figures and a report from the finished studies", config)
    export = command("export", "save a study's chosen model as one file", config)
    export.add_argument("study", help="an id from tables/studies.csv")
    export.add_argument("file", type=Path, help="the .npz file to write")
    export.add_argument("--trial", type=int, help="from tables/studies.csv; default: the best")
    return parser


def _settings(arguments: argparse.Namespace) -> Settings:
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


def _run(arguments: argparse.Namespace) -> str:
    if arguments.command == "init":
        from mimicdp.commands.init import init

        return init(arguments.folder)
    settings = _settings(arguments)
    if arguments.command == "status":
        from mimicdp.commands.status import status

        return status(settings)
    if arguments.command == "estimate":
        from mimicdp.commands.estimate import estimate

        return estimate(settings)
    if arguments.command == "partial":
        from mimicdp.commands.partial import partial

        return partial(settings)
    from mimicdp.commands.export import export

    return export(settings, arguments.study, arguments.file, arguments.trial)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        print(_run(_parser().parse_args(argv)))
    except (InputError, OSError) as error:
        print(f"mimicdp: {error}", file=sys.stderr)
        return 1
    return 0
