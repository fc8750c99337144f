"""Linear regression from the whole field to the whole field, from sums gathered in one pass.

WeatherBench uses plain least squares, which needs far more maps than cells. So a ridge penalty is chosen on
the last training maps. The smallest one on offer is least squares in all but rounding.
"""

import logging
from collections.abc import Iterable, Iterator

import numpy as np

from tidings.weatherbench.examples import Examples, Model, filled

log = logging.getLogger(__name__)
PENALTIES = 10.0 ** np.arange(-7, 4.1, 0.5)  # for each pair, on inputs of variance near 1
_NEGLIGIBLE = 1e-11
Rows = Iterable[tuple[np.ndarray, np.ndarray]]


def fit(examples: Examples, lead: int, name: str) -> Model:
    series = examples.series
    known = examples.known

    def features(maps: np.ndarray) -> np.ndarray:
        return np.column_stack([maps[:, known], np.ones(len(maps), maps.dtype)])

    def rows(starts: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for piece in series.pieces(starts, f"Fitting {name}"):
            inputs, targets = examples.pairs(piece, lead)
            yield features(inputs).astype(float), filled(targets[:, known]).astype(float)

    early, late = examples.split(lead)
    count = early.size + late.size
    cells = int(known.sum())
    # With fewer maps than cells, the solution lies in the span of the maps, which is the smaller problem.
    span = None
    if count < cells:
        span, _ = np.linalg.qr(np.concatenate([x for x, _ in rows(np.append(early, late))]).T)
    gram, cross = _products(rows(early), span, cells)
    late_gram, late_cross = _products(rows(late), span, cells)
    penalty = PENALTIES[_held_out_errors(gram, cross, late_gram, late_cross, PENALTIES * early.size).argmin()]
    log.info("%s: %d pairs, ridge penalty %.1g", name, count, penalty)
    gram += late_gram
    cross += late_cross
    gram[np.diag_indices_from(gram)] += penalty * count
    solution = np.linalg.solve(gram, cross)
    factors = [factor.astype(np.float32) for factor in (span, solution) if factor is not None]

    def model(maps: np.ndarray) -> np.ndarray:
        later = np.zeros_like(maps)
        later[:, known] = np.linalg.multi_dot([features(maps), *factors])
        return later

    return model


def _products(rows: Rows, span: np.ndarray | None, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """XᵀX and XᵀY, with X in the coordinates of `span` if there is one."""
    size = cells + 1 if span is None else span.shape[1]
    gram = np.zeros((size, size))
    cross = np.zeros((size, cells))
    for x, y in rows:
        x = x if span is None else x @ span
        gram += x.T @ x
        cross += x.T @ y
    return gram, cross


def _held_out_errors(
    gram: np.ndarray, cross: np.ndarray, late_gram: np.ndarray, late_cross: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """‖Y - XB‖² - ‖Y‖² of the late pairs, where B is fitted to the others with each penalty."""
    variances, axes = np.linalg.eigh(gram)
    used = variances > _NEGLIGIBLE * variances.max(initial=0)
    variances = variances[used]
    axes = axes[:, used]
    fitted = axes.T @ cross
    agreement = np.vecdot(fitted, axes.T @ late_cross)
    overlap = (axes.T @ late_gram @ axes) * (fitted @ fitted.T)
    shrinkage = 1 / (variances + penalties[:, None])
    return np.vecdot(shrinkage @ overlap, shrinkage) - 2 * shrinkage @ agreement
