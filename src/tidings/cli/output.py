"""A command's result, printed or written in the format that is asked for."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.errors import InputError
from tidings.text import listed

if TYPE_CHECKING:
    from tidings.publish.exports.tables import Table

_FORMATS = {".csv": "csv", ".json": "json", ".xlsx": "xlsx", ".tsv": "cpt", ".cpt": "cpt", ".txt": "table"}


def chosen_format(arguments: argparse.Namespace) -> str:
    """The one asked for, or else the one that the file's name implies."""
    if arguments.format == "xlsx" and not arguments.out:
        raise InputError("A workbook cannot be printed. Name its file, with --out FILE.xlsx.")
    if arguments.format or not arguments.out:
        return str(arguments.format or "table")
    if (implied := _FORMATS.get(arguments.out.suffix.lower())) not in arguments.formats:
        raise InputError(f"Give --format, since the name {arguments.out.name} does not imply one.")
    return str(implied)


def suffix_of(path: Path, *allowed: str) -> str:
    """The extension, which says what is written. Check it before the work is done."""
    if path.suffix.lower() not in allowed:
        raise InputError(f"{path} must end in {listed(allowed, 'or')}.")
    return path.suffix.lower()


def deliver(content: Iterable[str] | bytes, out: Path | None) -> None:
    from tidings import files

    if out is None:
        sys.stdout.writelines(map(str, content))
        return
    with files.replacing(out) as scratch, scratch.open("wb") as file:
        file.writelines([content] if isinstance(content, bytes) else map(str.encode, content))
    print(out)


def as_lines(table: Table, form: str, out: Path | None) -> Iterable[str]:
    from tidings.publish.exports import tables

    if form == "table":
        return tables.as_text(table, "No forecasts match.")
    return tables.as_json(table) if form == "json" else tables.as_csv(table, for_excel=out is not None)


def declare(parser: argparse.ArgumentParser, *formats: str) -> None:
    parser.add_argument(
        "--format", type=str.lower, choices=formats, help="(default: by the name of --out, or else table)"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="write this file, instead of printing")
    parser.set_defaults(formats=formats)
