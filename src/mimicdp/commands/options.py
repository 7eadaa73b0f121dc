"""The flags that several commands share."""

from argparse import Action, ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mimicdp.config.data import TableSettings
from mimicdp.config.loading import MAIN_CONFIG, load_settings
from mimicdp.config.messages import describe
from mimicdp.config.settings import Settings
from mimicdp.core.errors import InputError


class _Once(Action):
    """Refuses a second use of its flag. Snakemake would drop the first, and we must not differ."""

    def __call__(self, parser: ArgumentParser, found: Namespace, values: Any, *_: Any) -> None:
        flag = self.option_strings[0]
        if earlier := getattr(found, self.dest):
            together = " ".join(map(str, [flag, *earlier, *values]))
            parser.error(f"{flag} is given twice. Give it once, with all its values: {together}")
        setattr(found, self.dest, values)


def add_config_flags(parser: ArgumentParser) -> None:
    many: dict[str, Any] = {"nargs": "+", "action": _Once, "default": []}
    parser.add_argument("--configfile", type=Path, metavar="FILE", help="as for snakemake", **many)
    parser.add_argument("--config", metavar="KEY=VALUE", help="as for snakemake", **many)


def read_settings(arguments: Namespace) -> Settings:
    overrides = _parse_config(arguments.config) if arguments.config else {}
    return load_settings([MAIN_CONFIG, *arguments.configfile], overrides)


def _parse_config(entries: list[str]) -> dict[str, Any]:
    from snakemake.cli import parse_config  # here, as it takes a second to import

    try:
        return parse_config(entries)
    except ValueError:
        raise InputError(f"--config takes KEY=VALUE, got {' '.join(entries)!r}.") from None


def add_table_flags(parser: ArgumentParser) -> None:
    """For commands that read new rows, which have no config."""
    flags = parser.add_argument_group("for a table that could be read in two ways")
    flags.add_argument("--decimal", choices=[".", ","], metavar="MARK", help='"." or ","')
    flags.add_argument("--encoding", metavar="NAME", help="such as utf-8 or cp1252")
    text = "whether each row starts with a name that the header lacks, as R writes it"
    flags.add_argument("--row-names", action=BooleanOptionalAction, help=text)
    text = "a column in which a value such as 999 is a true value"
    flags.add_argument("--confirm", action="append", default=[], metavar="COLUMN", help=text)


def with_table_flags(options: TableSettings, arguments: Namespace) -> TableSettings:
    """A model's table settings, with the dialect and the confirmations of these flags."""
    flags = {name: getattr(arguments, name) for name in ("decimal", "encoding", "row_names")}
    confirmed = (*options.confirmed, *arguments.confirm)
    try:
        return TableSettings.model_validate(dict(options) | flags | {"confirmed": confirmed})
    except ValidationError as error:
        raise InputError(f"--{describe(error)}.") from None
