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


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
