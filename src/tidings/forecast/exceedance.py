"""The chance of passing a threshold: the one calculation behind every table, map, back-test and trigger."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from tidings.concepts.predictands import Predictand
from tidings.concepts.thresholds import Kind, Threshold
from tidings.forecast.distribution import Distribution

# The fields of a stored forecast that a chance follows from.
FIELDS = ("normal_value", "normal_sd", "departure", "sd", "trend", "trend_sd", "temperature", "dry_season")


class AnyDistribution(Protocol):
    @property
    def median(self) -> Any: ...

    def quantile(self, probability: float) -> Any: ...

    def above(self, value: Any) -> Any: ...


class Odds(NamedTuple):
    """Numbers or arrays, which are NaN where unknown.

    The threshold is `value` on the distributions' scale, `departure` from the normal, and `actual` as a total
    or a temperature. `usual_chance` is that in the normal's years, and `baseline_chance` that in recent ones.
    """

    value: Any
    departure: Any
    actual: Any
    chance: Any
    usual_chance: Any
    baseline_chance: Any

    def columns(self, threshold: Threshold) -> dict[str, Any]:
        """Under their names in exports."""
        side = threshold.side
        return {
            side: self.value,
            f"chance_{side}": self.chance,
            f"{side}_actual": self.actual,
            f"usual_chance_{side}": self.usual_chance,
            f"baseline_chance_{side}": self.baseline_chance,
        }


class Distributions(NamedTuple):
    """All on one scale, from which `offset` leads to the quantity itself. It is NaN where that is unknown.

    `climate` is that of the normal's years, which also gives the tercile edges.
    """

    forecast: AnyDistribution
    baseline: AnyDistribution
    climate: AnyDistribution
    offset: Any
    is_dry: Any

    @classmethod
    def of(cls, fields: Mapping[Any, Any], predictand: Predictand) -> Distributions:
        """On the scale of the deciles."""
        normal = fields["normal_value"]
        return cls(
            Distribution(normal + fields["departure"], fields["sd"], predictand),
            Distribution(normal + fields["trend"], fields["trend_sd"], predictand),
            Distribution(normal, fields["normal_sd"], predictand),
            0 if predictand.is_total else fields.get("temperature", np.nan) - fields["departure"],
            fields["dry_season"],
        )

    def odds(self, threshold: Threshold) -> Odds:
        """A dry season has no percentiles and no percentages, as it has no terciles."""
        normal = self.climate.median
        match threshold.kind:
            case Kind.ACTUAL:
                value = threshold.value - self.offset
            case Kind.DEPARTURE:
                value = normal + threshold.value
            case Kind.PERCENTILE:
                value = self.climate.quantile(threshold.value / 100)
            case Kind.PERCENT_OF_NORMAL:
                value = normal * threshold.value / 100
        is_unknown = np.isnan(self.forecast.median) | ((self.is_dry > 0) & threshold.is_relative)
        value = np.where(is_unknown, np.nan, value)
        actual = (
            np.full_like(value, threshold.value) if threshold.kind == Kind.ACTUAL else value + self.offset
        )
        chances = (one.above(value) for one in (self.forecast, self.climate, self.baseline))
        return Odds(
            value, value - normal, actual, *(one if threshold.side == "above" else 1 - one for one in chances)
        )
