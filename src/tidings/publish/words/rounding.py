"""Rounding that keeps a sum. Light to import."""

from collections.abc import Sequence


def rounded_to_total(parts: Sequence[float], total: int) -> list[int]:
    """Whole numbers near the parts that add up to the total, by largest remainders. Zero stays zero."""
    whole = [round(part) for part in parts]
    while missing := total - sum(whole):
        step = 1 if missing > 0 else -1
        furthest = max(range(len(parts)), key=lambda at: (parts[at] != 0, step * (parts[at] - whole[at])))
        whole[furthest] += step
    return whole


def percentages(chances: Sequence[float]) -> list[int]:
    return rounded_to_total([100 * chance for chance in chances], 100)
