"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

# What `as_numbers` gives for a cell that is neither a number nor a gap.
TEXT = np.inf
TRACE = -np.inf
_GAPS = r"|n/?a|nan|null|none|missing|m|#n/a|[-–—.*?]+"


def as_numbers(cells: pd.Series) -> pd.Series:
    """A lone comma is a decimal one, and a star marks an estimate. A gap is NaN."""
    numbers = pd.to_numeric(cells, errors="coerce").astype(float).replace(TRACE, TEXT)
    odd = cells[numbers.isna()].str.strip("' \xa0").str.lower()
    plain = (
        odd.str.replace(r"(?<=\d)\s*([°º][cf]?|mm|[*#])$", "", regex=True)
        .str.replace(r"(?<=\d)(?:,(?=\d{3}\.\d)|\.(?=\d{3},\d))", "", regex=True)  # 1,894.5 and 1.894,5
        .str.replace(r"(?<=\d)[ \xa0\u202f](?=\d{3}\b)", "", regex=True)  # 1 894
        .str.replace("−", "-")
        .str.replace(",", ".")
    )
    read = pd.to_numeric(plain, errors="coerce").fillna(TEXT).replace(TRACE, TEXT)
    return numbers.fillna(read.mask(odd.str.fullmatch(_GAPS)).mask(odd.str.fullmatch("t|tr|trace"), TRACE))


def with_thousands(numbers: np.ndarray, cells: pd.Series, codes: np.ndarray) -> np.ndarray:
    """`numbers` are those of the distinct `cells`, and `codes` (row, column) index both.

    1,894 and 1.894 are thousands if they share a column with hundreds, and none with decimals after that
    mark.
    """
    is_hundreds = (numbers >= 100) & (numbers < 999)
    could_be = (numbers >= 1) & (numbers < 100)
    for mark in ",.":
        is_grouped = np.zeros(len(cells), bool)
        is_grouped[could_be] = cells[could_be].str.fullmatch(rf"\s*[1-9]\d?\{mark}\d{{3}}\s*")
        if not is_grouped.any():
            continue
        is_decimal = cells.str.contains(rf"\d\{mark}\d").to_numpy() & ~is_grouped
        has_grouped, has_hundreds, has_decimals = (
            kind[codes].any(0) for kind in (is_grouped, is_hundreds, is_decimal)
        )
        if (has_grouped & has_hundreds).any() and not (has_grouped & has_decimals).any():
            return np.where(is_grouped, (1000 * numbers).round(), numbers)
    return numbers


def with_blanks_filled(lines: Iterable[str], full_line: str) -> Iterator[str]:
    """The lines of a table that is aligned with spaces, with NA wherever one is blank above a value of
    `full_line`.
    """
    columns = [word.span() for word in re.finditer(r"\S+", full_line)]
    by_edge = [{span[edge]: at for at, span in enumerate(columns)} for edge in (1, 0)]
    for line in lines:
        words = list(re.finditer(r"\S+", line)) if 1 < len(line.split()) < len(columns) else []
        for edges, positions in zip(
            ([word.end() for word in words], [word.start() for word in words]), by_edge, strict=True
        ):
            if words and all(edge in positions for edge in edges):
                placed = {positions[edge]: word[0] for edge, word in zip(edges, words, strict=True)}
                line = " ".join(placed.get(at, "NA") for at in range(max(placed) + 1)) + "\n"
                break
        yield line
