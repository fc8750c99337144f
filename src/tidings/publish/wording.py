"""Forecasts in plain words. The outlook is about the normal; the flag is about the trend. They never mix."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from tidings.forecast.distribution import RANGE_80
from tidings.forecast.record import Forecast
from tidings.months import Month
from tidings.predictands import PREDICTANDS, TEMPERATURE
from tidings.skill.intervals import Estimate
from tidings.skill.track_record import HeldOut, Tally
from tidings.store.corrections import Replacement
from tidings.store.standing import Revision
from tidings.units import UNITS

LEANS_FROM, LIKELY_FROM = 0.40, 0.60
NOTABLE_SIGNAL = 0.65
_TERCILES = ("cooler than normal", "near normal", "warmer than normal")


class Degrees(NamedTuple):
    """Writes °C in the reader's units."""

    units: str = "C"

    @property
    def factor(self) -> float:
        return UNITS[self.units].factor

    def number(self, change: float, digits: int = 1) -> str:
        shown = round(change * self.factor, digits)
        return f"{shown:+.{digits}f}".replace("-", "−") if shown else f"{0:.{digits}f}"

    def change(self, change: float, digits: int = 1) -> str:
        return f"{self.number(change, digits)}\N{NO-BREAK SPACE}°{self.units}"

    def temperature(self, celsius: float) -> str:
        return self.change(UNITS[self.units].from_base(celsius) / self.factor).lstrip("+")

    def interval(self, forecast: Forecast) -> str:
        return " to ".join(self.number(forecast.distribution.quantile(end)) for end in RANGE_80)


def chance(probability: float) -> str:
    """No season is certain, whatever the rounding."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def favoured(forecast: Forecast) -> tuple[str | None, float]:
    """The likeliest tercile, unless it is barely likelier than the others, and its probability."""
    probability, name = max(
        zip((forecast.p_below, forecast.p_near, forecast.p_above), _TERCILES, strict=True)
    )
    return (name if probability >= LEANS_FROM else None), probability


def headline(forecast: Forecast) -> str:
    name, probability = favoured(forecast)
    if name is None:
        return "No clear lean to warm or cool"
    return f"{'Likely' if probability >= LIKELY_FROM else 'Leaning'} {name}"


def side(forecast: Forecast) -> str:
    return forecast.quantity.sides[forecast.p_warm > 0.5]


def confidence(forecast: Forecast) -> float:
    return float(max(forecast.p_warm, 1 - forecast.p_warm))


def flag(forecast: Forecast) -> str:
    """An opportunity, with its own direction and reference."""
    name, _ = favoured(forecast)
    claim = f"confidently {side(forecast)} than the recent trend"
    if name is None:
        return claim.capitalize()
    return f"{name.capitalize()}, {'and' if name.startswith(side(forecast)) else 'but'} {claim}"


def flagged_periods(forecasts: Sequence[Forecast]) -> str:
    """'Cooler: Feb–Apr to May–Jul', for each run of periods that are flagged the same way."""
    phrases = []
    for (direction, _), run in groupby(enumerate(forecasts), lambda at: (side(at[1]), at[1].lead - at[0])):
        names = [forecast.time_of_year for _, forecast in run]
        phrases.append(f"{direction.capitalize()}: {' to '.join(dict.fromkeys([names[0], names[-1]]))}")
    return "; ".join(phrases)


def inputs_used(forecast: Forecast, uses_recent: bool) -> str:
    if forecast.observed_to:
        lag = "" if forecast.observed_to == forecast.sst_month else ", a month behind the ocean data"
        return f"It uses observations there up to {Month.parse(forecast.observed_to).name}{lag}."
    return (
        "No usable recent observations were available there, so it uses the ocean alone."
        if uses_recent
        else ""
    )


def withdrawal(revision: Revision) -> str:
    what = PREDICTANDS[revision.predictand].title.lower()
    return (
        f"Please do not use the {what} outlook that was issued on {revision.issued_at:%Y-%m-%d} from the "
        "ocean of "
        f"{revision.month.name}. It was withdrawn: {str(revision.reason).rstrip('.')}."
    )


def no_flag(forecast: Forecast, record: HeldOut) -> str:
    """Why a forecast is not an opportunity."""
    lean = f"The forecast leans {side(forecast)} than the recent trend ({chance(confidence(forecast))})"
    if forecast.withheld:
        return f"The flag is withheld, because {forecast.withheld}. Treat this outlook with extra care."
    if not record.skilled:
        return (
            "The ocean says little about this period here: "
            "in past years the model showed no dependable skill at "
            "this place and time of year. Go by the long-term trend, which the outlook includes."
        )
    if confidence(forecast) >= NOTABLE_SIGNAL and record.threshold >= 1:
        return f"{lean}, but the model's surest past forecasts were not right often enough for flags."
    if confidence(forecast) > record.threshold:
        return f"{lean}, but that rests partly on overall warmth or coolness, which never earns a flag."
    if confidence(forecast) >= NOTABLE_SIGNAL:
        needed = chance(record.threshold)
        short = "just short" if needed == chance(confidence(forecast)) else "short"
        return f"{lean}, {short} of the {needed} that a flag needs."
    return "The ocean says little this month. The outlook rests mostly on the long-term trend."


def caveat(flags: Tally) -> str:
    """Flags are earned by a wider area, so one place's own record can be weak."""
    return " That is not clearly better than a coin." if flags.rate and flags.rate.low <= 0.5 else ""


def expected_of_a_flag(record: HeldOut) -> str:
    """The site's own record, shrunk: see `track_record.shrunk_hit_rate`."""
    return f"about {record.quoted.value:.0%} (90% interval {percent_range(record.quoted)})"


def count(tally: Tally) -> str:
    return f"{tally.hits:,} of {tally.total:,}" if tally.total else "none so far"


def percent_range(estimate: Estimate) -> str:
    return f"{100 * estimate.low:.0f}–{estimate.high:.0%}"


def tally(count: Tally) -> str:
    if not count.total:
        return "none so far"
    rate = count.rate
    judged = f"{rate.value:.0%}; 90% interval {percent_range(rate)}" if rate else "too few to judge"
    return f"{count.hits:,} of {count.total:,} ({judged})"


def change(forecast: Forecast, before: Forecast | None, degrees: Degrees) -> str:
    """What is new since last month's forecast of the same season."""
    if before is None:
        return "New"
    if before.normal != forecast.normal:
        return "New model and normal"
    step = degrees.number(forecast.departure - before.departure)
    words = ["No change" if step == "0.0" else f"{degrees.change(forecast.departure - before.departure)}"]
    if forecast.opportunity != before.opportunity:
        words.append("flag gained" if forecast.opportunity else "flag lost")
    elif forecast.opportunity and side(forecast) != side(before):
        words.append("flag reversed")
    if before.model != forecast.model:
        words.append("new model")
    return ", ".join(words).replace("No change, flag", "Flag")


def replacing(replaced: Replacement) -> str:
    earlier = replaced.earlier
    opening = "This is a correction. It replaces" if replaced.is_correction else "This replaces"
    what = "" if earlier.predictand == TEMPERATURE.name else f" of {earlier.predictand}"
    return f"{opening} revision {earlier.number}{what}, of {earlier.issued_at:%Y-%m-%d}."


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
        f"{count} {unit}{'' if count == 1 else 's'}"
        for count, unit in ((years, "year"), (rest, "month"))
        if count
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
