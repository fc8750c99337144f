"""One site's coming months and seasons with their ranges, against the normal and recent observations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from tidings.concepts.months import NAMES, Month
from tidings.forecast.site_forecast import Forecast, Usual
from tidings.publish.drawing import legends
from tidings.publish.drawing.pictures import GREY, HALF_PAGE_DPI, HALF_PAGE_INCHES, INK, png
from tidings.publish.words import statements
from tidings.publish.words.numerals import Amounts

HEIGHT_INCHES = 1.85
NORMAL_BAND = "#dde2e6"
GRID = "#eef1f3"
# In inches: the room for the values' labels, under the plot, and above it.
_LEFT = 0.36
_BOTTOM = 0.34
_TOP = 0.24
PAST_WIDTH = 0.5  # of an observed month, against that of a period ahead


class Past(NamedTuple):
    """An observed month and what is usual for it, on the scale of the deciles."""

    month: Month
    observed: float
    usual: Usual


def draw(forecasts: Sequence[Forecast], past: Sequence[Past], amounts: Amounts) -> bytes:
    """Months and seasons have a panel each. Totals have a scale in each, since a season's are larger."""
    months = [one for one in forecasts if one.period.months == 1]
    seasons = [one for one in forecasts if one.period.months > 1]
    both: list[tuple[str, Sequence[Past], list[Forecast]]] = [
        ("Months", past, months),
        ("Seasons", [], seasons),
    ]
    panels = [panel for panel in both if panel[2]]
    shares = np.array([PAST_WIDTH * len(before) + len(ahead) for _, before, ahead in panels])
    widths = (HALF_PAGE_INCHES - 0.03 - _LEFT * len(panels)) * shares / shares.sum()
    figure = Figure(figsize=(HALF_PAGE_INCHES, HEIGHT_INCHES))
    left = 0.0
    for (title, before, ahead), width in zip(panels, widths, strict=True):
        in_view: list[Past | Forecast] = (
            [*before, *ahead] if amounts.predictand.is_total else [*past, *forecasts]
        )
        _Panel(figure, left + _LEFT, width, _ticks(in_view, amounts), amounts).draw(title, before, ahead)
        left += _LEFT + width
    return png(figure, HALF_PAGE_DPI)


def _ticks(shown: Sequence[Past | Forecast], amounts: Amounts) -> np.ndarray:
    values = [0.0]
    for one in shown:
        own = [one.observed] if isinstance(one, Past) else [one.low, one.high, one.baseline]
        values += [*own, one.usual.lower_tercile, one.usual.upper_tercile]
    low = amounts.unit.factor * np.nanmin(values)
    high = amounts.unit.factor * np.nanmax(values)
    return np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, max(high, low + 0.1)))


class _Panel:
    """It draws straight on the figure, in inches: matplotlib's axes would take three times as long."""

    def __init__(
        self, figure: Figure, left: float, width: float, ticks: np.ndarray, amounts: Amounts
    ) -> None:
        self.figure = figure
        self.left = left
        self.width = width
        self.ticks = ticks
        self.amounts = amounts
        self.inches = figure.dpi_scale_trans

    def y(self, value: float) -> float:
        share = (value * self.amounts.unit.factor - self.ticks[0]) / np.ptp(self.ticks)
        return float(_BOTTOM + share * (HEIGHT_INCHES - _BOTTOM - _TOP))

    def text(self, x: float, y: float, words: str, **style: object) -> None:
        label = self.figure.text(
            x, y, words, transform=self.inches, size=8, color=INK, ha="center", va="center"
        )
        label.set(**style)

    def bars(self, bars: Sequence[tuple[float, float, float, float]], colours: Sequence[str]) -> None:
        """Each is its centre and width, and the values at its ends."""
        corners = [
            [
                (x + side * width / 2, self.y(end))
                for side, end in ((-1, low), (1, low), (1, high), (-1, high))
            ]
            for x, width, low, high in bars
        ]
        self.figure.add_artist(PolyCollection(corners, facecolors=colours, lw=0, transform=self.inches))

    def lines(self, lines: Sequence[tuple[float, float, float]], **style: object) -> None:
        """Each is its centre and width, and its value."""
        ends = [[(x - width / 2, self.y(value)), (x + width / 2, self.y(value))] for x, width, value in lines]
        collection = LineCollection(ends, transform=self.inches, zorder=1)
        collection.set(**style)
        self.figure.add_artist(collection)

    def draw(self, title: str, past: Sequence[Past], ahead: Sequence[Forecast]) -> None:
        predictand = self.amounts.predictand
        self._scale(title)
        slots = np.array([PAST_WIDTH] * len(past) + [1.0] * len(ahead))
        slots *= self.width / slots.sum()
        centres = self.left + slots.cumsum() - slots / 2
        periods: list[Past | Forecast] = [*past, *ahead]
        placed = list(zip(centres, slots, periods, strict=True))
        self.bars(
            [(x, slot, one.usual.lower_tercile, one.usual.upper_tercile) for x, slot, one in placed],
            [NORMAL_BAND],
        )
        coming = list(zip(centres[len(past) :], slots[len(past) :], ahead, strict=True))
        below, _, above = legends.side_colours(predictand.colours)
        colours = dict(zip(predictand.sides, (below, above), strict=True))
        self.bars(
            [(x, 0.1, one.low, one.high) for x, _, one in coming],
            [colours.get(statements.of(one, self.amounts.setting).direction, GREY) for one in ahead],
        )
        if predictand.has_trend:
            self.lines(
                [(x, slot, one.baseline) for x, slot, one in coming], color=INK, lw=0.9, ls=(0, (2, 1.5))
            )
        for x, _, one in coming:
            self._point(x, one.median, "D" if one.opportunity else "o", 6 if one.opportunity else 4, "white")
            self.text(
                x,
                _BOTTOM - 0.05,
                one.period.time_of_year.replace("–", "-\n"),
                va="top",
                size=7,
                linespacing=1,
            )
        for x, month in zip(centres, past, strict=False):
            self._point(x, month.observed, "o", 3.5, INK)
            self.text(x, _BOTTOM - 0.05, NAMES[month.month % 12][0], va="top", size=7.5)

    def _scale(self, title: str) -> None:
        amounts = self.amounts
        is_total = amounts.predictand.is_total
        values = self.ticks / amounts.unit.factor
        self.lines([(self.left + self.width / 2, self.width, value) for value in values], color=GRID, lw=0.7)
        for tick, value in zip(self.ticks.round(6), values, strict=True):
            label = f"{tick:{'' if is_total or not tick else '+'}zg}".replace("-", "−")
            self.text(self.left - 0.04, self.y(value), label, ha="right", size=7.5)
        self.text(
            self.left - _LEFT + 0.03,
            HEIGHT_INCHES - 0.09,
            f"{title}, {amounts.symbol}",
            ha="left",
            weight="bold",
        )

    def _point(self, x: float, value: float, marker: str, size: float, face: str) -> None:
        point = Line2D([x], [self.y(value)], marker=marker, ms=size, mfc=face, mec=INK, mew=0.9, zorder=3)
        point.set_transform(self.inches)
        self.figure.add_artist(point)
