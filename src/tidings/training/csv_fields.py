"""CSV from whole columns at once. Python's own formatting would take a quarter of a hindcast's time.

A column of fields is a (row, byte) array in which a zero byte is no character.
"""

from collections.abc import Iterable, Sequence

import numpy as np


def of_text(texts: Iterable[str]) -> np.ndarray:
    """They must be quoted already."""
    encoded = np.array([text.encode() for text in texts], bytes)
    return encoded.view(np.uint8).reshape(len(encoded), encoded.itemsize)


def of_numbers(numbers: np.ndarray, decimals: int) -> np.ndarray:
    """With so many decimals. A number that is not finite is left blank."""
    is_known = np.isfinite(numbers)
    scaled = np.rint(np.where(is_known, numbers, 0).astype(float) * 10**decimals)
    rest = abs(scaled).astype(np.uint64)
    places = max(len(str(rest.max(initial=0))), decimals + 1)
    backwards = []
    for place in range(places):
        if decimals and place == decimals:
            backwards.append(np.full(len(rest), ord("."), np.uint8))
        higher = rest // 10
        digit = (rest - 10 * higher).astype(np.uint8) + ord("0")
        backwards.append(digit if place <= decimals else digit * (rest > 0))
        rest = higher
    backwards.append((scaled < 0) * np.uint8(ord("-")))
    return np.asarray((np.array(backwards[::-1]) * is_known).T)


def as_lines(columns: Sequence[np.ndarray]) -> bytes:
    commas = np.full((len(columns[0]), 1), ord(","), np.uint8)
    table = np.hstack([part for column in columns for part in (column, commas)])
    table[:, -1] = ord("\n")
    return table.tobytes().translate(None, b"\0")
