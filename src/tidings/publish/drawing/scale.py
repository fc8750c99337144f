"""One forecast on a line: its range, and the levels that it is compared with. Templates draw it as SVG."""

from typing import NamedTuple

from tidings.forecast.site_forecast import Forecast
from tidings.publish.words import wording
from tidings.publish.words.numerals import Amounts

# The values span these x. The room on either side is for labels that point outwards.
LEFT, RIGHT = 110, 255


class Mark(NamedTuple):
    """`anchor` is SVG's text-anchor."""

    x: float
    label: str
    anchor: str = "middle"


class Scale(NamedTuple):
    low: float
    high: float
    median: Mark
    references: list[Mark]


def of(forecast: Forecast, units: str) -> Scale:
    amounts = Amounts.of_forecast(forecast, units)
    levels = {wording.reference(forecast.predictand): forecast.baseline}
    if forecast.predictand.has_trend:
        levels[forecast.origin.normal] = forecast.usual.value
    least = min(forecast.low, *levels.values())
    span = max(forecast.high, *levels.values()) - least or 1

    def x(value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (value - least) / span, 1)

    def mark(name: str, value: float, anchor: str) -> Mark:
        has_numbers = forecast.temperature is not None or forecast.predictand.is_total
        number = amounts.level(forecast, value).removesuffix(amounts.symbol).strip()
        return Mark(x(value), f"{name}: {number}" if has_numbers else name, anchor)

    ordered = sorted(levels.items(), key=lambda level: level[1])
    anchors = ("end", "start") if ordered[1:] else ("middle",)
    references = [mark(*level, anchor) for level, anchor in zip(ordered, anchors, strict=True)]
    return Scale(x(forecast.low), x(forecast.high), mark("forecast", forecast.median, "middle"), references)
