"""Text for terminals, spreadsheets and file names."""

import re
from collections.abc import Sequence
from typing import Any


def spreadsheet_text(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula; a leading apostrophe keeps it text."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@")) else value


def file_stem(name: str) -> str:
    """Letters and digits of any script stay; separators, quotes and leading dots do not."""
    return re.sub(r"[^\w.-]+", "-", name).strip(".-")[:60] or "unnamed"


def aligned(table: Sequence[Sequence[str]], *, numbers: bool = False) -> list[str]:
    """With `numbers`, the columns after the first are set to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    pad = str.rjust if numbers else str.ljust
    return ["  ".join([name.ljust(first), *map(pad, rest, widths)]).rstrip() for name, *rest in table]
