"""The sheets of an Excel or OpenDocument workbook, as tables of text."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import pandas as pd

from tidings.errors import InputError

MAX_BYTES = 30 * 2**20


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods")


def sheets_of(path: Path) -> Iterator[tuple[str, str, str, TextIO]]:
    """Each sheet's name for messages, the name of its series if it has no other, its title and its cells."""
    from python_calamine import CalamineError

    try:
        workbook = pd.read_excel(path, sheet_name=None, header=None, dtype=object, engine="calamine")
    except CalamineError, ValueError:
        raise InputError(
            f"{path.name} is not a workbook that can be opened. Save it again as .xlsx."
        ) from None
    for title, cells in workbook.items():
        text = cells.to_csv(sep="\t", header=False, index=False)
        name, stem = (
            (path.name, path.stem) if len(workbook) == 1 else (f"{path.name}, sheet {title!r}", title)
        )
        yield name, stem, title, io.StringIO(text)
