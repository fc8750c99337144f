"""The ocean of one month, and the part of it behind a forecast, as colours and in words."""

import numpy as np

from tidings.geography import oceans
from tidings.publish.drawing import legends
from tidings.publish.drawing.legends import Shading
from tidings.publish.words.numerals import Amounts

RELEVANCE_STEPS = (10, 25, 50, 75)
ANOMALY_STEPS = {"°C": (0.25, 0.5, 1, 1.5, 2.5), "°F": (0.5, 1, 2, 3, 4.5)}
# A region is called warm or cool from this many kelvins on, and is named second from this share of the first.
NOTABLE_ANOMALY = 0.15
NOTABLE_SHARE = 0.5


def anomaly_shading(anomaly: np.ndarray, amounts: Amounts) -> Shading:
    less, more = (f"{side} than normal, {amounts.symbol}" for side in ("Cooler", "Warmer"))
    values = anomaly * amounts.unit.factor
    steps = ANOMALY_STEPS[amounts.symbol]
    return legends.diverging(values, steps, "RdBu_r", less=less, more=more, neutral="Near normal")


def relevance_shading(relevance: np.ndarray, colour_map: str, less: str, more: str) -> Shading:
    """Scaled to the map's 99.5th percentile, so that one odd cell does not set the scale."""
    scaled = 100 * relevance / (np.nanquantile(abs(relevance), 0.995) or 1.0)
    titles = {name: f"{words}, relative strength" for name, words in (("less", less), ("more", more))}
    return legends.diverging(scaled, RELEVANCE_STEPS, colour_map, neutral="Little effect", **titles)


def waters_behind(relevance: np.ndarray, from_normal: np.ndarray, as_seen: np.ndarray) -> list[str]:
    """The one or two regions that push hardest the way that the whole ocean does: 'cool water in …'.

    Water is called warm or cool only if it is so both against the normal and as the model sees it.
    """
    direction = np.sign(np.nansum(relevance))
    words = []
    ranked = oceans.leading_regions(relevance, len(oceans.regions()))
    leading = [(name, abs(total)) for name, total in ranked if total * direction > 0][:2]
    for name, size in leading:
        if size < NOTABLE_SHARE * leading[0][1]:
            break
        weights = np.nan_to_num(abs(relevance)).ravel() * oceans.regions()[name]
        means = [np.nan_to_num(one).ravel() @ weights / weights.sum() for one in (from_normal, as_seen)]
        if min(means) > NOTABLE_ANOMALY or max(means) < -NOTABLE_ANOMALY:
            words.append(f"{'warm' if means[0] > 0 else 'cool'} water in {name}")
        else:
            words.append(name)
    return words
