"""Forecasts in plain words. The outlook is about the normal; the flag is about the trend. They never mix."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

from tidings.forecast.predict import HALF_WIDTH_80
from tidings.months import Month
from tidings.skill.intervals import Estimate
from tidings.skill.track_record import HeldOut, Tally
from tidings.store.corrections import Replacement
from tidings.units import PER_DEGREE, from_celsius

LEANS_FROM, LIKELY_FROM = 0.40, 0.60
NOTABLE_SIGNAL = 0.65
_TERCILES = ("cooler than normal", "near normal", "warmer than normal")


class Degrees(NamedTuple):
    """Writes °C in the reader's units."""

    units: str = "C"

    @property
    def factor(self) -> float:
        return PER_DEGREE[self.units]

    def number(self, change: float, digits: int = 1) -> str:
        shown = round(change * self.factor, digits)
        return f"{shown:+.{digits}f}".replace("-", "−") if shown else f"{0:.{digits}f}"

    def change(self, change: float, digits: int = 1) -> str:
        return f"{self.number(change, digits)}\N{NO-BREAK SPACE}°{self.units}"

    def temperature(self, celsius: float) -> str:
        return self.change(from_celsius(celsius, self.units) / self.factor).lstrip("+")

    def interval(self, row: Any) -> str:
        reach = HALF_WIDTH_80 * row.sd
        return f"{self.number(row.departure - reach)} to {self.number(row.departure + reach)}"


def chance(probability: float) -> str:
    """No season is certain, whatever the rounding."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def favoured(row: Any) -> tuple[str | None, float]:
    """The likeliest tercile, unless it is barely likelier than the others, and its probability."""
    probability, name = max(zip((row.p_below, row.p_near, row.p_above), _TERCILES, strict=True))
    return (name if probability >= LEANS_FROM else None), probability


def headline(row: Any) -> str:
    name, probability = favoured(row)
    if name is None:
        return "No clear lean to warm or cool"
    return f"{'Likely' if probability >= LIKELY_FROM else 'Leaning'} {name}"


def side(row: Any) -> str:
    return "warmer" if row.p_warm > 0.5 else "cooler"


def confidence(row: Any) -> float:
    return float(max(row.p_warm, 1 - row.p_warm))


def flag(row: Any) -> str:
    """An opportunity, with its own direction and reference."""
    name, _ = favoured(row)
    claim = f"confidently {side(row)} than the recent trend"
    if name is None:
        return claim.capitalize()
    return f"{name.capitalize()}, {'and' if name.startswith(side(row)) else 'but'} {claim}"


def flagged_seasons(seasons: Sequence[Any]) -> str:
    """'Cooler: Feb–Apr to May–Jul', for each run of seasons that are flagged the same way."""
    phrases = []
    for (direction, _), run in groupby(
        enumerate(seasons), lambda at: (side(at[1].row), at[1].row.lead - at[0])
    ):
        names = [Month.parse(season.row.centre).season_name for _, season in run]
        phrases.append(f"{direction.capitalize()}: {' to '.join(dict.fromkeys([names[0], names[-1]]))}")
    return "; ".join(phrases)


def no_flag(row: Any, record: HeldOut) -> str:
    """Why a forecast is not an opportunity."""
    lean = f"The ocean leans {side(row)} than the recent trend ({chance(confidence(row))})"
    if row.withheld:
        return f"The flag is withheld, because {row.withheld}. Treat this outlook with extra care."
    if not record.skilled:
        return (
            "The ocean says little about this season here: "
            "in past years the model showed no dependable skill at "
            "this place and time of year. Go by the long-term trend, which the outlook includes."
        )
    if confidence(row) >= NOTABLE_SIGNAL and record.threshold >= 1:
        return f"{lean}, but the model's surest past forecasts were not right often enough for flags."
    if confidence(row) > record.threshold:
        return f"{lean}, but that rests partly on its overall temperature, which never earns a flag."
    if confidence(row) >= NOTABLE_SIGNAL:
        needed = chance(record.threshold)
        return (
            f"{lean}, {'just ' * (needed == chance(confidence(row)))}short of the {needed} that a flag needs."
        )
    return "The ocean says little this month. The outlook rests mostly on the long-term trend."


def caveat(count: Tally) -> str:
    """Flags are earned by a wider area, so one place's own record can be weak."""
    return " That is not clearly better than a coin." if count.rate and count.rate.low <= 0.5 else ""


def percent_range(estimate: Estimate) -> str:
    return f"{100 * estimate.low:.0f}–{estimate.high:.0%}"


def tally(count: Tally) -> str:
    if not count.total:
        return "none so far"
    rate = count.rate
    judged = f"{rate.value:.0%}; 90% interval {percent_range(rate)}" if rate else "too few to judge"
    return f"{count.hits:,} of {count.total:,} ({judged})"


def change(row: Any, before: Any, degrees: Degrees) -> str:
    """What is new since last month's forecast of the same season."""
    if before is None:
        return "New"
    if before.normal != row.normal:
        return "New model and normal"
    step = degrees.number(row.departure - before.departure)
    words = ["No change" if step == "0.0" else f"{degrees.change(row.departure - before.departure)}"]
    if row.opportunity != before.opportunity:
        words.append("flag gained" if row.opportunity else "flag lost")
    elif row.opportunity and side(row) != side(before):
        words.append("flag reversed")
    if before.model != row.model:
        words.append("new model")
    return ", ".join(words).replace("No change, flag", "Flag")


def replacing(replaced: Replacement) -> str:
    earlier = replaced.earlier
    opening = "This is a correction. It replaces" if replaced.is_correction else "This replaces"
    return f"{opening} revision {earlier.number}, of {earlier.issued_at:%Y-%m-%d}."


def pacific_state(nino34: float) -> str:
    """One month's value is not an event: NOAA declares those from several seasons."""
    size = abs(round(nino34, 1))
    if not size >= 0.5:
        return "neither El Niño nor La Niña conditions"
    strength = "strong" if size >= 1.5 else "moderate" if size >= 1 else "weak"
    return f"{strength} {'El Niño' if nino34 > 0 else 'La Niña'} conditions"


def age(months: int) -> str:
    years, rest = divmod(months, 12)
    parts = [
        f"{count} {unit}{'s' * (count != 1)}" for count, unit in ((years, "year"), (rest, "month")) if count
    ]
    return " and ".join(parts) or "under a month"


def estimate(score: Estimate, form: str = ".3f") -> str:
    """'0.068 (0.051 to 0.084)'."""
    value, low, high = (format(number, f"z{form}").replace("-", "−") for number in score)
    return (
        "–"
        if "nan" in value
        else f"{value} (too few to judge)"
        if "nan" in low
        else f"{value} ({low} to {high})"
    )
