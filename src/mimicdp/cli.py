"""The `mimicdp` command. Each subcommand is a module of mimicdp.commands."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from mimicdp.core.errors import InputError
from mimicdp.core.logs import warnings_on_terminal

COMMANDS = {
    "init": "make a project folder, overwriting nothing",
    "status": "show how far each experiment has come",
    "estimate": "time a few steps here, and predict the config's compute",
    "partial": "write tables, figures and a report from the finished studies",
    "export": "save a study's chosen model as one file",
    "predict": "score a file with an exported or released model",
    "release": "train one linear model that may be published, under one total epsilon",
    "check": "test this machine before a long run",
}


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="mimicdp", description="`snakemake` runs the workflow.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, text in COMMANDS.items():
        command = commands.add_parser(name, help=text, description=text)
        if name in argv[:1]:  # the others would import libraries that this one does not need
            module = import_module(f"mimicdp.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parse(sys.argv[1:] if argv is None else argv)
    try:
        with warnings_on_terminal():
            print(arguments.run(arguments))
    except (InputError, OSError) as error:
        print(f"mimicdp: {error}", file=sys.stderr)
        return 1
    return 0
