"""Text for terminals, spreadsheets, searches and file names."""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from typing import Any

# File systems allow 255 bytes in a name, and a stem may be joined to a month, a lead and a suffix.
MAX_STEM_BYTES = 120
# Letters that Unicode does not split into a plain letter and an accent.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
)


def search_key(name: str) -> str:
    """A place's name without letter case, accents, spaces, punctuation or the article."""
    plain = unicodedata.normalize("NFKD", name).casefold().translate(_PLAIN).replace("&", " and ")
    return re.sub(r"\bthe\b|[\W_\u02b0-\u02ff]", "", re.sub(r"\bst\b", "saint", plain))


def as_ascii(name: str) -> str:
    """Without accents. The letters of other scripts are dropped."""
    plain = (
        letter.lower().translate(_PLAIN).upper() if letter.isupper() else letter.translate(_PLAIN)
        for letter in unicodedata.normalize("NFKD", name)
    )
    return "".join(plain).encode("ascii", "ignore").decode()


def spreadsheet_text(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula; a leading apostrophe keeps it text."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@")) else value


def file_stem(name: str) -> str:
    """Letters and digits of any script stay; separators, quotes and leading dots do not.

    A long name is cut, and ends in a checksum so that two such names stay apart.
    """
    stem = re.sub(r"[^\w.-]+", "-", name).strip(".-").encode()
    if len(stem) > MAX_STEM_BYTES:
        stem = stem[: MAX_STEM_BYTES - 9] + b"-%08x" % zlib.crc32(stem)
    return stem.decode(errors="ignore") or "unnamed"


def aligned(table: Sequence[Sequence[str]], *, numbers: bool = False) -> list[str]:
    """With `numbers`, the columns after the first are set to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    pad = str.rjust if numbers else str.ljust
    return [
        "  ".join([name.ljust(first), *map(pad, rest, widths, strict=True)]).rstrip() for name, *rest in table
    ]


def listed(words: Sequence[str], conjunction: str = "and") -> str:
    """'a, b and c'."""
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)
