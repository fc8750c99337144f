"""A command's result, printed or written in the format that is asked for."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.errors import InputError
from tidings.text import listed

if TYPE_CHECKING:
    from tidings.publish.exports.tables import Table

# The extensions that each format may have. One that is shared implies the format that a command lists first.
_SUFFIXES = {
    "table": (".txt",),
    "text": (".txt",),
    "csv": (".csv",),
    "json": (".json",),
    "xlsx": (".xlsx",),
    "cpt": (".tsv", ".cpt", ".txt"),
    "png": (".png",),
    "nc": (".nc",),
}
# Any other extension, such as .txt or .tmp, promises nothing that --format could contradict.
_TELLING = {".csv", ".json", ".xlsx", ".xls", ".tsv", ".cpt", ".png", ".jpg", ".nc", ".pdf", ".html"}


def chosen_format(arguments: argparse.Namespace) -> str:
    """The one that --format and the extension of --out agree on. With neither, the command's first."""
    asked: str | None = arguments.format
    formats: Sequence[str] = [asked] if asked else arguments.formats
    if asked in ("xlsx", "png") and not arguments.out:
        raise InputError(f"That format cannot be printed. Name its file, with --out FILE.{asked}.")
    if not arguments.out or (asked and arguments.out.suffix.lower() not in _TELLING):
        return formats[0]
    allowed = dict.fromkeys(suffix for form in formats for suffix in _SUFFIXES[form])
    suffix = suffix_of(arguments.out, *allowed, reason=f" for --format {asked}" if asked else "")
    return next(form for form in formats if suffix in _SUFFIXES[form])


def suffix_of(path: Path, *allowed: str, reason: str = "") -> str:
    """The extension, which says what is written. Check it before the work is done."""
    if path.suffix.lower() not in allowed:
        raise InputError(f"{path} must end in {listed(allowed, 'or')}{reason}.")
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
        "--format",
        type=str.lower,
        choices=formats,
        help=f"(default: by the name of --out, or else {formats[0]})",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="write this file, instead of printing")
    parser.set_defaults(formats=formats)
