"""The `mimicdp` command. Each subcommand is a module of mimicdp.commands."""

import argparse
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version

from mimicdp.core.errors import InputError
from mimicdp.core.logs import warnings_on_terminal

COMMANDS = {
    "init": "make a project folder, overwriting nothing",
    "status": "show how far each experiment has come",
    "estimate": "time a few steps here, and predict the config's compute",
    "partial": "write tables, figures and a report from the finished studies",
    "export": "save a study's chosen model as one file",
    "predict": "score a file with an exported or released model",
    "evaluate": "measure a saved model on a labelled file, such as another hospital's",
    "release": "train one model that may be published, under one total epsilon",
    "check": "test this machine before a long run",
}
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
OUT_OF_MEMORY = "out of memory. Use a machine or job with more, or fewer rows or columns."


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="mimicdp", description="`snakemake` runs the workflow.")
    parser.add_argument("--version", action="version", version=f"mimicdp {version('mimicdp')}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, text in COMMANDS.items():
        command = commands.add_parser(name, help=text, description=text)
        if name in argv[:1]:  # the others would import libraries that this one does not need
            module = import_module(f"mimicdp.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv)


@contextmanager
def _stopped_cleanly() -> Iterator[None]:
    """Turn a signal into an exception, so that scratch and half-written files are removed."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        if not received:  # a second signal must not interrupt the cleaning up
            received.append(number)
            raise KeyboardInterrupt

    # A signal that the caller ignores, as nohup does SIGHUP, stays ignored.
    heeded = (each for each in STOP_SIGNALS if signal.getsignal(each) != signal.SIG_IGN)
    before = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    except BaseException:
        if not received:
            raise
        # Some libraries, such as DuckDB, replace the exception by one of their own.
        print("mimicdp: stopped. No half-written file is left.", file=sys.stderr)
        raise SystemExit(128 + received[0]) from None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with _stopped_cleanly(), warnings_on_terminal():
            arguments = _parse(sys.argv[1:] if argv is None else argv)
            print(arguments.run(arguments))
    except (InputError, OSError) as error:
        print(f"mimicdp: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print(f"mimicdp: {OUT_OF_MEMORY}", file=sys.stderr)
        return 1
    return 0
