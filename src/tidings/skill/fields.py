"""Latitude-weighted RMSE, MAE and ACC of maps (Rasp et al. 2020), from sums that add up over time.

`field_sums` turns forecasts into one row of sums each. Every score takes the total of any such rows, as
(term, …), so a series can be scored a piece at a time, and resampled with `block_bootstrap`.
"""

from enum import IntEnum

import numpy as np

from tidings.geography.grid import area_weights

# Maps are worked on a few at a time, so that each intermediate array stays in the processor's cache.
_CACHED_VALUES = 2**15
_ROUNDING = float(np.finfo(np.float32).eps)


class Term(IntEnum):
    """The sums, over the cells where all is known. w is the weight, and f and o are the anomalies."""

    MAPS = 0
    CELLS = 1
    W = 2
    W_SQUARED_ERROR = 3
    W_ABSOLUTE_ERROR = 4
    RMSE = 5
    F = 6
    O = 7  # noqa: E741
    WF = 8
    WO = 9
    WFF = 10
    WOO = 11
    WFO = 12
    W_SQUARED_NORMAL = 13


def field_sums(forecast: np.ndarray, observed: np.ndarray, normal: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """The sums of each forecast, as (time, term).

    `observed` is (time, lat, lon); `forecast` and `normal` are that, or one map. Anomalies, which only the
    ACC uses, are taken from `normal`. A cell that is NaN in any of the three is left out, and so is its
    weight.
    """
    times, rows, columns = observed.shape
    cells = rows * columns
    weight = np.repeat(area_weights(lat.astype(float)), columns)
    root = np.sqrt(weight)
    ones = np.ones(cells)
    forecast, observed, normal = (
        np.broadcast_to(maps, observed.shape).reshape(times, cells) for maps in (forecast, observed, normal)
    )
    sums = np.zeros((len(Term), times))
    step = max(1, _CACHED_VALUES // cells)
    work = np.empty((3, step, cells))
    for first in range(0, times, step):
        now = slice(first, first + step)
        part = sums[:, now]
        held = work[:, : part.shape[1]]
        f, o, spare = held
        f[:] = forecast[now]
        o[:] = observed[now]
        spare[:] = normal[now]
        held[:2] -= spare
        plain = held[:2] @ ones
        if np.isfinite(plain).all():
            part[Term.CELLS], part[Term.W] = cells, weight.sum()
        else:
            known = np.isfinite(f) & np.isfinite(o)
            np.copyto(held, 0, where=~known)
            part[Term.CELLS], part[Term.W] = known.sum(1), known @ weight
            plain = held[:2] @ ones
        part[Term.F], part[Term.O] = plain
        held *= root
        part[Term.WF], part[Term.WO] = held[:2] @ root
        part[Term.WFF], part[Term.WOO], part[Term.W_SQUARED_NORMAL] = np.vecdot(held, held)
        part[Term.WFO] = np.vecdot(f, o)
        f -= o
        part[Term.W_SQUARED_ERROR] = np.vecdot(f, f)
        part[Term.W_ABSOLUTE_ERROR] = np.abs(f, out=f) @ root
    sums[Term.MAPS] = sums[Term.CELLS] > 0
    sums[Term.RMSE] = np.nan_to_num(rmse(sums))
    return sums.T


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def rmse(totals: np.ndarray) -> np.ndarray:
    """√(Σ w e² / Σ w), with one root at the end, as in WeatherBench's code."""
    return np.sqrt(_ratio(totals[Term.W_SQUARED_ERROR], totals[Term.W]))


def rmse_per_forecast(totals: np.ndarray) -> np.ndarray:
    """The mean of each forecast's own RMSE, as in the formula of WeatherBench's paper."""
    return _ratio(totals[Term.RMSE], totals[Term.MAPS])


def mae(totals: np.ndarray) -> np.ndarray:
    """Σ w |e| / Σ w."""
    return _ratio(totals[Term.W_ABSOLUTE_ERROR], totals[Term.W])


def acc(totals: np.ndarray) -> np.ndarray:
    """Σ w f'o' / √(Σ w f'² · Σ w o'²); NaN where either side varies no more than float32 rounds.

    As in WeatherBench's code, f' and o' are the anomalies less their unweighted means.
    """
    w = totals[Term.W]
    wf = totals[Term.WF]
    wo = totals[Term.WO]
    f, o = (_ratio(totals[term], totals[Term.CELLS]) for term in (Term.F, Term.O))
    covariance = totals[Term.WFO] - f * wo - o * wf + f * o * w
    spreads = []
    for squares, total, mean in ((totals[Term.WFF], wf, f), (totals[Term.WOO], wo, o)):
        spread = squares - 2 * mean * total + mean**2 * w
        noise = _ROUNDING**2 * (totals[Term.W_SQUARED_NORMAL] + 100 * squares)
        spreads.append(np.where(spread > noise, spread, np.nan))
    return np.clip(covariance / np.sqrt(spreads[0] * spreads[1]), -1, 1)
