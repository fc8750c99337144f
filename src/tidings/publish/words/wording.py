"""A forecast in plain words, for the bulletin, the mail, the chat text and the web pages alike.

The outlook against the normal comes first, and the signal only qualifies it. Readers know the trend as
"recent years". Each word is chosen from the numbers as they are printed, so that the two never disagree.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from tidings.concepts.predictands import DEGREE_DAYS, TEMPERATURE, DegreeDays, Predictand
from tidings.concepts.predictors import LAND, OCEAN
from tidings.forecast.site_forecast import Forecast
from tidings.geography.stations import Station
from tidings.publish.words import numerals
from tidings.publish.words.numerals import Amounts
from tidings.publish.words.rounding import percentages
from tidings.skill.track_record import HeldOut, Tally

BELOW, NEAR, ABOVE = range(3)
# The least chance, in per cent, for each word.
STRENGTHS = {"Very likely": 80, "Likely": 60, "Leaning": 40}
NOTABLE_SIGNAL = 0.65
OPPORTUNITY = "a call that the model is unusually sure of"


class Lean(NamedTuple):
    """The likeliest tercile, or None if it is barely likelier than the others, and its chance as printed."""

    tercile: int | None
    percent: int


def lean(chances: Sequence[float] | None) -> Lean:
    if chances is None:
        return Lean(None, 0)
    percent, _, tercile = max(zip(percentages(chances), chances, range(3), strict=True))
    return Lean(tercile if percent >= min(STRENGTHS.values()) else None, percent)


def leaning(forecast: Forecast) -> Lean:
    """Without a trend, a lean where the model has no skill has nothing to rest on. The map agrees."""
    found = lean(forecast.chances)
    return found if forecast.has_skill or forecast.predictand.has_trend else found._replace(tercile=None)


def terciles(predictand: Predictand) -> tuple[str, str, str]:
    less, more = predictand.sides
    return f"{less} than normal", "near normal", f"{more} than normal"


def reference(predictand: Predictand) -> str:
    """The reader's word for the baseline."""
    return "recent years" if predictand.has_trend else "usual"


def baseline_name(predictand: Predictand) -> str:
    return "recent years" if predictand.has_trend else "the usual amount"


def above_baseline(predictand: Predictand) -> str:
    """The event that `p_warm` is the chance of, as a report names it."""
    return f"{predictand.sides[1]} than the trend" if predictand.has_trend else "above the median"


def of_lean(lean: Lean, predictand: Predictand) -> str:
    """'Very likely warmer than normal (84%)'."""
    if lean.tercile is None:
        return "No clear lean to {} or {}".format(*predictand.sides)
    strength = next(word for word, least in STRENGTHS.items() if lean.percent >= least)
    return f"{strength} {terciles(predictand)[lean.tercile]} ({numerals.percent(lean.percent)})"


def headline(forecast: Forecast) -> str:
    if forecast.dry_season:
        return too_little(forecast.predictand)
    return of_lean(leaning(forecast), forecast.predictand) if forecast.has_signal else "No signal"


def too_little(predictand: Predictand) -> str:
    return "Next to none" if predictand.name in DEGREE_DAYS else "Dry season"


def no_signal(forecast: Forecast) -> str:
    return (
        f"This is only the usual {forecast.predictand.name} at its station: the model has no forecast for "
        "the "
        "area around it."
    )


def chances(forecast: Forecast) -> str:
    """'5% cooler, 11% near normal, 84% warmer'."""
    if forecast.chances is None:
        return ""
    less, more = forecast.predictand.sides
    below, near, above = map(numerals.percent, percentages(forecast.chances))
    return f"{below} {less}, {near} near normal, {above} {more}"


def _opposes_headline(forecast: Forecast) -> bool:
    return leaning(forecast).tercile == (BELOW if forecast.signal_is_up else ABOVE)


def call(forecast: Forecast, units: str) -> str:
    """The side of the baseline that the signal takes: 'less warm than recent years'."""
    predictand = forecast.predictand
    is_up = forecast.signal_is_up
    if not predictand.has_trend:
        usual = Amounts.of_forecast(forecast, units).value(forecast.baseline)
        return f"{'above' if is_up else 'below'} the usual {usual}"
    word = predictand.milder[not is_up] if _opposes_headline(forecast) else predictand.sides[is_up]
    return f"{word} than recent years"


def qualifier(forecast: Forecast, units: str) -> str:
    """What an opportunity adds to the headline."""
    if not forecast.opportunity:
        return ""
    if _opposes_headline(forecast):
        return f", though {call(forecast, units)}"
    return f", {'but' if leaning(forecast).tercile is None else 'and'} probably {call(forecast, units)}"


def outlook(forecast: Forecast, units: str) -> str:
    return headline(forecast) + qualifier(forecast, units)


def at_station(station: Station) -> str:
    return "At its towns’ weather stations." if station.members else f"At the weather station {station.name}."


def on_the_map(area: str, forecast: Forecast, units: str) -> str:
    """Beside a town's forecast, that of its area."""
    return f"The map shows {area}: {outlook(forecast, units).lower()}."


def expected(forecast: Forecast, units: str) -> str:
    amounts = Amounts.of_forecast(forecast, units)
    value = amounts.value(forecast.median)
    interval = f"80% range {amounts.interval(forecast)}"
    if forecast.percent_of_normal is not None:
        return f"Expect about {value} ({interval}), or {forecast.percent_of_normal:.0f}% of normal."
    if forecast.predictand.is_total:
        return f"Expect about {value} ({interval})."
    if forecast.temperature is None:
        return f"Expect about {value} from normal ({interval})."
    mean = f"{amounts.temperature(forecast.temperature)} (80% range {amounts.actual_interval(forecast)})"
    return f"Expect a mean of about {mean}, which is {value} from normal."


def degree_days(forecast: Forecast, units: str) -> str:
    amounts = Amounts.of(forecast.predictand, units)
    return (
        f"about {amounts.value(forecast.median)} (80% range {amounts.interval(forecast)}), "
        f"against a normal of {amounts.number(forecast.usual.value)}"
    )


def degree_days_title(wanted: DegreeDays, units: str) -> str:
    base = Amounts.of(TEMPERATURE, units).temperature(wanted.base).replace(".0", "")
    return f"{wanted.predictand.title} from {base}"


class Verdict(NamedTuple):
    """Whether a forecast is dependable enough to plan on, in a few words, and why."""

    grade: Literal["strong", "weak", "plain"]
    label: str
    reason: str
    claim: str = ""

    @property
    def in_brief(self) -> str:
        """The label, with the call that it is about: that may not be the headline."""
        return f"{self.label}: {self.claim}" if self.claim else self.label


def beats_a_coin(record: Tally) -> bool:
    return record.rate is not None and record.rate.low > 0.5


def record_in_brief(record: HeldOut) -> str:
    flags = record.flagged
    return f"{record.where}, {numerals.count(flags)} came true" if flags.total else "none here yet"


def verdict(forecast: Forecast, record: HeldOut, units: str) -> Verdict:
    if forecast.origin.state == "withdrawn":
        return Verdict("weak", "Withdrawn", "Do not use it.")
    if forecast.dry_season:
        usual = Amounts.of_forecast(forecast, units).value(forecast.usual.value)
        return Verdict("plain", "No outlook", f"Only about {usual} normally falls, too little for chances.")
    if not forecast.has_signal:
        return Verdict("plain", "The usual range", no_signal(forecast))
    if forecast.origin.withheld:
        return Verdict(
            "weak", "Treat with extra care", f"No call is made, because {forecast.origin.withheld}."
        )
    if forecast.opportunity:
        return _verdict_on_a_flag(forecast, record, units)
    label = "Little to go on" if leaning(forecast).tercile is None else "A rough guide"
    reasons = [_resting_on_the_trend(forecast, units), _why_no_flag(forecast, record, units)]
    is_baseless = not (record.skilled or forecast.predictand.has_trend)
    return Verdict("plain", "Do not plan on this" if is_baseless else label, " ".join(reasons).strip())


def _verdict_on_a_flag(forecast: Forecast, record: HeldOut, units: str) -> Verdict:
    """Skill is judged over many similar places, so a flagged place's own record can be short or weak."""
    own = record.flagged
    tenths = min(round(10 * record.quoted.value), 9)
    baseline = Amounts.of_forecast(forecast, units).value(forecast.baseline)
    claim = f"{'above' if forecast.signal_is_up else 'below'} {baseline}"
    level = ", the level of recent years" if forecast.predictand.has_trend else ""
    expectation = (
        f"The call is “{claim}”{level}. Such calls come true about {tenths} times in 10 in places like this"
    )
    if beats_a_coin(own):
        past = f"{record.where.capitalize()} {numerals.count(own)} did; a coin gets half."
        return Verdict("strong", "Dependable enough to plan on", f"{expectation}. {past}", claim)
    if own.rate:
        past = f"{record.where} {numerals.count(own)} did, which is not clearly better than a coin"
    elif own.total:
        past = f"{record.where} {numerals.count(own)} did, which is too few to judge"
    else:
        past = "there has been none here to judge by"
    return Verdict("weak", "Plan with care", f"{expectation}, but {past}.", claim)


def _resting_on_the_trend(forecast: Forecast, units: str) -> str:
    printed = Amounts.of_forecast(forecast, units).parts(forecast)
    trend = printed.trend
    is_largest = abs(trend) > max(map(abs, [printed.signal, *printed.by_predictor.values()])) + 1e-9
    agrees = leaning(forecast).tercile == (ABOVE if trend > 0 else BELOW)
    if not (forecast.predictand.has_trend and is_largest and agrees):
        return ""
    return f"It rests mostly on long-term {'warming' if trend > 0 else 'cooling'}."


def _why_no_flag(forecast: Forecast, record: HeldOut, units: str) -> str:
    past = f"{numerals.count(record.every)} past calls {record.where} were right"
    if not record.skilled and beats_a_coin(record.every):
        return f"{past}, which beats a coin, but the model’s skill around here is too uncertain to plan on."
    if not record.skilled:
        return f"The ocean says little here at this time of year: {past}, and a coin gets half."
    if forecast.confidence < NOTABLE_SIGNAL:
        sources = "The ocean and recent weather give" if forecast.observed_to else "The ocean gives"
        return f"{sources} only a weak hint this month; {past}."
    hint = f"It may well be {call(forecast, units)}"
    if record.threshold >= 1 and record.towns:
        return f"{hint}, but one gauge follows the ocean too loosely to plan on that."
    if record.threshold >= 1:
        return f"{hint}, but the model’s surest calls have not been right often enough to plan on."
    if forecast.confidence > record.threshold and not record.towns:
        return f"{hint}, but that rests partly on overall warmth or coolness, which is a poor guide."
    return f"{hint}, but the model is not sure enough of that to plan on."


def parts(forecast: Forecast, units: str) -> list[tuple[str, str]]:
    """What the expected value is made of, and last the value itself."""
    amounts = Amounts.of_forecast(forecast, units)
    predictand = forecast.predictand
    trend, by_predictor = amounts.parts(forecast)
    if predictand.has_trend:
        rows = [("Long-term trend", amounts.change(trend))]
    else:
        rows = [("Usual", amounts.value(forecast.baseline))]
    for predictor, part in forecast.parts.items():
        if part.runs_to:
            rows.append((predictor.title, amounts.change(by_predictor[predictor])))
    return [*rows, ("Expected", amounts.value(forecast.median))]


def why(forecast: Forecast, waters: Sequence[str], units: str, before: Forecast | None = None) -> str:
    """`waters` are the regions that push hardest the way that the whole ocean does."""
    if not forecast.has_signal:
        return no_signal(forecast)
    amounts = Amounts.of_forecast(forecast, units)
    ocean, land = (amounts.parts(forecast).by_predictor[predictor] for predictor in (OCEAN, LAND))

    def effect(part: float) -> str:
        return f"adds {amounts.size(part)}" if part > 0 else f"takes off {amounts.size(part)}"

    through = f", chiefly through {' and '.join(waters)}" if waters else ""
    words = f"In the model, the ocean {effect(ocean) + through if ocean else 'makes no difference'}."
    if (
        before
        and before.origin.model == forecast.origin.model
        and amounts.steps((earlier := amounts.parts(before).by_predictor[OCEAN]) - ocean)
    ):
        words += f" Last month its part was {amounts.change(earlier)}."
    return f"{words} Recent weather there {effect(land)}." if land else words


def change(forecast: Forecast, before: Forecast | None, units: str, area_is_new: bool) -> str:
    """What is new since last month's forecast of the same period."""
    if before is None:
        return ""
    if before.origin.normal != forecast.origin.normal or area_is_new:
        return "Last month’s forecast was for another normal, area or station, so the two do not compare."
    amounts = Amounts.of_forecast(forecast, units)
    step = amounts.rounded(forecast.median) - amounts.rounded(before.median)
    if amounts.steps(step):
        moved = f"{'Up' if step > 0 else 'Down'} {amounts.size(step)} since last month"
    else:
        moved = "The expected value is as it was last month"
    was = headline(before)
    words = [f"{moved}." if was == headline(forecast) else f"{moved}, which said “{was.lower()}”."]
    if forecast.opportunity and not before.opportunity:
        words.append("The opportunity is new.")
    elif before.opportunity and not forecast.opportunity:
        words.append("Last month’s opportunity has gone.")
    elif forecast.opportunity and forecast.signal_is_up != before.signal_is_up:
        words.append("Last month’s opportunity pointed the other way.")
    if before.origin.model != forecast.origin.model:
        words.append("The model is new.")
    return " ".join(words)


def result(forecast: Forecast, units: str) -> str:
    """'Leaned less warm than recent years: right'."""
    if forecast.dry_season or not forecast.has_signal:
        return headline(forecast)
    amounts = Amounts.of_forecast(forecast, units)
    baseline = amounts.steps(forecast.baseline)
    barely = " barely" if amounts.steps(forecast.median) == baseline else ""
    words = f"{'Called' if forecast.opportunity else 'Leaned'}{barely} {call(forecast, units)}"
    if forecast.observed is None:
        return words
    narrowly = ", by a hair" if amounts.steps(forecast.observed) == baseline else ""
    return f"{words}: {'right' if forecast.was_right else 'wrong'}{narrowly}"


def outcome(forecast: Forecast, units: str) -> str:
    """A verified forecast, with the baseline that decides whether it was right."""
    amounts = Amounts.of_forecast(forecast, units)
    seen = amounts.value(forecast.observed or 0)
    median = amounts.number(forecast.median)
    baseline = f" and {amounts.number(forecast.baseline)} for recent years"
    against = f"{median} expected{baseline if forecast.predictand.has_trend else ''}"
    return f"{forecast.period.short_name} came in at {seen}, against {against}. {result(forecast, units)}."


def subject(forecast: Forecast) -> str:
    """For a list of forecasts: what this one is for, unless that is its site itself."""
    if forecast.station:
        return "its towns’ stations" if "+" in forecast.station else f"station {forecast.station}"
    return forecast.area or ""


def not_covered(predictand: Predictand) -> str:
    return f"{predictand.title}: no forecast, because the model has no usable record for this place."


def no_forecast_for(names: Sequence[str]) -> str:
    return f"No forecast for {listed(names)}: the models have no usable record there."


def inputs_used(forecast: Forecast, uses_recent: bool) -> str:
    if forecast.observed_to:
        lag = "" if forecast.observed_to == forecast.sst_month else ", a month behind the ocean data"
        return f"It uses observations there up to {forecast.observed_to.name}{lag}."
    if uses_recent:
        return "It uses the ocean alone, without recent observations there."
    return ""


def pacific_state(nino34: float) -> str:
    """One month's value is not an event: NOAA declares those from several seasons."""
    size = abs(round(nino34, 1))
    if size < 0.5:
        return "neither El Niño nor La Niña conditions"
    strength = "strong" if size >= 1.5 else "moderate" if size >= 1 else "weak"
    return f"{strength} {'El Niño' if nino34 > 0 else 'La Niña'} conditions"


def listed(words: Sequence[str]) -> str:
    """'a, b and c'."""
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def other_opportunities(flagged: Sequence[tuple[Forecast, Forecast | None, HeldOut]]) -> str:
    """A sentence that lists these flagged periods.

    Those with a short or weak record here are listed apart.
    """
    strong = [forecast for forecast, _, record in flagged if beats_a_coin(record.flagged)]
    weak = [forecast for forecast, _, _ in flagged if forecast not in strong]
    groups = (("Other opportunities", strong), ("Opportunities with a short or weak record here", weak))
    return " ".join(f"{title}: {_periods(forecasts)}." for title, forecasts in groups if forecasts)


def _periods(forecasts: Sequence[Forecast]) -> str:
    """'May–Jul, and each from Jul–Sep to Oct–Dec': each run of consecutive periods."""
    runs = [list(run) for _, run in groupby(enumerate(forecasts), lambda pair: pair[1].lead - pair[0])]
    ends = (dict.fromkeys(one.period.time_of_year for _, one in (run[0], run[-1])) for run in runs)
    return ", and ".join(
        "each from {} to {}".format(*names) if len(names) > 1 else "".join(names) for names in ends
    )
