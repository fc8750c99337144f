"""What is said of a forecast, in the bulletin, the mail, the chat text, the feed and the web pages alike.

A forecast makes one statement, against one reference: recent years for temperature, and the usual amount for
rainfall. Each word is chosen from the numbers as they are printed, so that the two never disagree.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tidings.concepts.predictors import GUIDANCE, LAND, OCEAN
from tidings.forecast.site_forecast import Forecast
from tidings.publish.words import numerals, wording
from tidings.publish.words.numerals import Amounts
from tidings.skill.track_record import HeldOut, Tally
from tidings.text import listed

MARK = "◆"
# The least chance, in per cent, for each word. Below the last, only an opportunity has a direction.
STRENGTHS = {"Very likely": 90, "Likely": 66, "Leaning": 60}
# A verified record is worth a remark if it is this long, and this far from the one that is quoted.
FEWEST_TO_COMPARE = 20
NOTABLE_GAP = 0.15


class Statement(NamedTuple):
    """`direction` is empty if there is none, and so then is the `chance` of it."""

    direction: str
    headline: str
    chance: str = ""

    @property
    def in_brief(self) -> str:
        return f"{self.headline} ({self.chance} chance)" if self.chance else self.headline

    @property
    def how_sure(self) -> str:
        article = "An" if self.chance.startswith(("8", "over")) else "A"
        return self.chance and f"{article} {self.chance} chance of being {self.direction}."


def of(forecast: Forecast, units: str) -> Statement:
    amounts = Amounts.of_forecast(forecast, units)
    if forecast.dry_season:
        usual = forecast.usual.value
        amount = f"about {amounts.value(usual)}" if amounts.steps(usual) else "next to nothing"
        return Statement("", f"Dry season: {amount} usually falls")
    if not forecast.has_signal:
        return Statement("", "No signal: this is only the usual range")
    percent = round(100 * forecast.confidence)
    shift = amounts.shift(forecast)
    is_clear = forecast.has_skill and percent >= min(STRENGTHS.values()) and amounts.steps(shift)
    if not (forecast.opportunity or is_clear):
        if forecast.predictand.has_trend:
            return Statement("", "No clear shift from recent years")
        return Statement(
            "", "No clear signal: it could be {} or {} than usual".format(*forecast.predictand.sides)
        )
    strength = next((word for word, least in STRENGTHS.items() if percent >= least), "Leaning")
    words = f"{strength} {wording.call(forecast)}, by about {amounts.size(shift)}"
    direction = forecast.predictand.sides[forecast.signal_is_up]
    return Statement(
        direction, f"{MARK} {words}" if forecast.opportunity else words, numerals.percent(percent)
    )


def expected(forecast: Forecast, units: str) -> str:
    """Where the normal is unknown, values are against recent years, so that none reads as a temperature."""
    amounts = Amounts.of_forecast(forecast, units)
    if forecast.temperature is not None:
        value = amounts.temperature(forecast.temperature)
        interval = amounts.actual_interval(forecast)
    elif forecast.predictand.is_total:
        value = amounts.value(forecast.median)
        interval = amounts.interval(forecast)
    else:
        shift = amounts.shift(forecast)
        value = f"{amounts.size(shift)} {_side(shift)}" if amounts.steps(shift) else "the same as"
        value += " recent years"
        ends = (
            amounts.rounded(end) - amounts.rounded(forecast.baseline) for end in (forecast.low, forecast.high)
        )
        interval = " to ".join(f"{amounts.size(end)} {_side(end)}" for end in ends)
    words = f"Expect {value}, with 8 chances in 10 of {interval}."
    if forecast.predictand.has_trend and forecast.low > 0 and not of(forecast, units).direction:
        words += f" Like recent years, that is very likely above the {forecast.origin.normal} average."
    return words


def _side(change: float) -> str:
    return "below" if change < 0 else "above"


def why(forecast: Forecast, waters: Sequence[str], units: str) -> str:
    """`waters` are the regions that push hardest the way that the whole ocean does."""
    if forecast.dry_season:
        return ""
    if not forecast.has_signal:
        return "The model has no forecast for the area around it."
    if not of(forecast, units).direction:
        if not forecast.has_skill:
            subject = "The ocean and the dynamical models say" if forecast.guided_by else "The ocean says"
            return f"{subject} little here at this time of year."
        inputs = {"recent weather": forecast.observed_to, "the dynamical models": forecast.guided_by}
        others = [name for name, is_used in inputs.items() if is_used]
        sources = f"{listed(['The ocean', *others])} give" if others else "The ocean gives"
        return f"{sources} no clear hint this month."
    causes = {
        OCEAN: " and ".join(waters) or "the ocean",
        LAND: "recent weather there",
        GUIDANCE: wording.dynamical_models(forecast),
    }
    sign = 1 if forecast.signal_is_up else -1
    main = max(causes, key=lambda predictor: sign * forecast.parts[predictor].amount)
    return f"In the model, that is mainly from {causes[main]}."


def record(forecast: Forecast, held_out: HeldOut) -> str:
    if forecast.dry_season or not forecast.has_signal:
        return ""
    past = held_out.flagged if forecast.opportunity else held_out.every
    kind = f"{MARK} forecasts" if forecast.opportunity else "forecasts of all strengths"
    earlier = f"{kind} {held_out.where}"
    if not past.total:
        return f"There are no earlier {earlier} to judge by."
    if not past.rate:
        judgement = ", which is too few to judge by"
    elif past.rate.low <= 0.5:
        judgement = ", which is not clearly better than a coin"
    else:
        judgement = f" ({past.hits / past.total:.0%}; a coin gets half)"
    return f"Earlier {earlier} had the right direction {numerals.times(past)}{judgement}."


def caveat(verified: Tally, held_out: HeldOut) -> str:
    """For the site's own verified forecasts at this time of year, if they are far from its quoted record."""
    quoted = held_out.every
    if verified.total < FEWEST_TO_COMPARE or not quoted.total:
        return ""
    gap = verified.hits / verified.total - quoted.hits / quoted.total
    if abs(gap) < NOTABLE_GAP:
        return ""
    return (
        "This service’s own forecasts here, for this time of year, have done "
        f"{'better' if gap > 0 else 'worse'} than its tests: "
        f"right {numerals.times(verified)}, against {numerals.times(quoted)}."
    )


def other_periods(flagged: Sequence[Forecast], units: str) -> str:
    """The first of these opportunities in full, and when any more are for."""
    if not flagged:
        return ""
    first, *others = flagged
    words = f"{first.period.name}: {of(first, units).in_brief}."
    for is_up in (False, True):
        if alike := [other for other in others if other.signal_is_up == is_up]:
            periods = listed([other.period.time_of_year for other in alike])
            words += f" {MARK} {wording.call(alike[0]).capitalize()} also in {periods}."
    return words


def key(forecasts: Sequence[Forecast]) -> str:
    """What the mark means. It advises acting only on forecasts that were made on time, and that stand."""
    averages = "These are averages: hot spells and heavy rain can come in any season."
    if all(forecast.origin.is_live_advice for forecast in forecasts):
        return (
            f"{MARK} marks a forecast of opportunity: its direction is dependable enough to plan on, if its "
            f"size matters to you and its record is good. Without {MARK}, stay ready for the whole range. "
            f"{averages}"
        )
    return f"{MARK} marks a forecast of opportunity, which the model was unusually sure of. {averages}"


def parts(forecast: Forecast, units: str) -> list[tuple[str, str]]:
    """What the expected value is made of, and last the value itself."""
    amounts = Amounts.of_forecast(forecast, units)
    changes = [
        (
            f"{predictor.title} ({forecast.guided_by})" if predictor == GUIDANCE else predictor.title,
            amounts.change(amount),
        )
        for predictor, amount in amounts.parts(forecast).items()
        if forecast.parts[predictor].runs_to
    ]
    if forecast.temperature is None and not forecast.predictand.is_total:
        return [*changes, ("From recent years", amounts.change(amounts.shift(forecast)))]
    start = wording.reference(forecast.predictand).capitalize(), amounts.level(forecast, forecast.baseline)
    return [start, *changes, ("Expected", amounts.level(forecast, forecast.median))]


def owes_nothing_to_the_ocean(forecast: Forecast, units: str) -> bool:
    """Whether guidance has taken the ocean's place, which leaves the relevance map blank."""
    return bool(forecast.guided_by) and not Amounts.of_forecast(forecast, units).parts(forecast)[OCEAN]


def change(forecast: Forecast, before: Forecast | None, units: str, is_for_another: bool) -> str:
    """What is new since last month's forecast of the same period."""
    if before is None or forecast.dry_season or not forecast.has_signal:
        return ""
    if before.origin.normal != forecast.origin.normal or is_for_another:
        return "Last month’s forecast was for another normal, area or station, so the two do not compare."
    amounts = Amounts.of_forecast(forecast, units)
    now, then = (amounts.rounded(one.actual(one.median)) for one in (forecast, before))
    if amounts.steps(now - then):
        words = [f"{'Up' if now > then else 'Down'} {amounts.size(now - then)} since last month."]
    else:
        words = ["The expected value is as it was last month."]
    if forecast.opportunity and not before.opportunity:
        words.append(f"The {MARK} is new.")
    elif before.opportunity and not forecast.opportunity:
        words.append(f"Last month’s {MARK} has gone.")
    elif forecast.opportunity and forecast.signal_is_up != before.signal_is_up:
        words.append(f"Last month’s {MARK} pointed the other way.")
    if before.origin.model != forecast.origin.model:
        words.append("The model is new.")
    return " ".join(words)


def result(forecast: Forecast, units: str) -> str:
    """For a list of past forecasts: 'Leaned cooler than recent years: right'."""
    if forecast.dry_season or not forecast.has_signal:
        return wording.too_little(forecast.predictand) if forecast.dry_season else "No signal"
    amounts = Amounts.of_forecast(forecast, units)
    barely = "" if amounts.steps(amounts.shift(forecast)) else " barely"
    words = f"{'Called' if forecast.opportunity else 'Leaned'}{barely} {wording.call(forecast)}"
    if forecast.observed is None:
        return words
    is_narrow = amounts.level(forecast, forecast.observed) == amounts.level(forecast, forecast.baseline)
    return f"{words}: {'right' if forecast.was_right else 'wrong'}{', by a hair' if is_narrow else ''}"


def outcome(forecast: Forecast, units: str) -> str:
    """A verified forecast, with the baseline that decides whether it was right."""
    amounts = Amounts.of_forecast(forecast, units)
    seen, median, baseline = (
        amounts.level(forecast, value)
        for value in (forecast.observed or 0, forecast.median, forecast.baseline)
    )
    scale = " from normal" if forecast.temperature is None and not forecast.predictand.is_total else ""
    against = f"{median} expected and {baseline} for {wording.baseline_name(forecast.predictand)}"
    words = f"{forecast.period.short_name} came in at {seen}{scale}, against {against}."
    return f"{words} {result(forecast, units)}."
