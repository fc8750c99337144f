"""How many independent cases a set of forecasts holds.

Forecasts for neighbouring months share their weather, so all that fall in one block of three months count
once.
"""

import numpy as np
import xarray as xr

BLOCK_MONTHS = 3
FEWEST_TO_JUDGE = 8


def blocks_with_a_case(months: np.ndarray, selected: np.ndarray, first: int = 0) -> np.ndarray:
    """For (time, …) cases in these months, whether each block has one.

    Blocks run on from the month `first`.
    """
    block = (months - first) // BLOCK_MONTHS
    found = np.zeros((block.max(initial=0) + 1, *selected.shape[1:]), bool)
    for offset in range(BLOCK_MONTHS):
        members = (months - first) % BLOCK_MONTHS == offset
        found[block[members]] |= selected[members]
    return found


def independent_cases(months: np.ndarray) -> int:
    """Of forecasts for these months, in blocks that are the calendar's quarters."""
    distinct = np.unique(months)
    return int(blocks_with_a_case(distinct, np.ones(distinct.size, bool)).sum())


def independent_cases_by_month(selected: xr.DataArray) -> xr.DataArray:
    """For each calendar month, of the (time, site) cases in the block around it: one a year at most."""
    months = selected["time"].values
    values = selected.transpose("time", "site").values
    counts = np.zeros((12, values.shape[1]), np.int16)
    for start in range(BLOCK_MONTHS):
        found = blocks_with_a_case(months, values, first=months[0] // 12 * 12 - 12 + start)
        for block in range(12 // BLOCK_MONTHS):
            counts[(start + BLOCK_MONTHS * block + 1) % 12] = found[block :: 12 // BLOCK_MONTHS].sum(0)
    return xr.DataArray(counts, dims=("month", "site"))
