"""The words for terciles, baselines, stations and the Pacific. What a forecast says is in `statements`."""

from collections.abc import Sequence
from typing import NamedTuple

from tidings.concepts.predictands import DEGREE_DAYS, TEMPERATURE, DegreeDays, Predictand
from tidings.forecast.site_forecast import Forecast
from tidings.geography.stations import Station
from tidings.publish.words import numerals
from tidings.publish.words.numerals import Amounts
from tidings.publish.words.rounding import percentages
from tidings.text import listed

BELOW, NEAR, ABOVE = range(3)
# The least chance, in per cent, for each word.
STRENGTHS = {"Very likely": 80, "Likely": 60, "Leaning": 40}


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
    likeliest = lean(forecast.chances)
    return (
        likeliest if forecast.has_skill or forecast.predictand.has_trend else likeliest._replace(tercile=None)
    )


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


def against_the_normal(forecast: Forecast) -> str:
    """As the map has it."""
    if forecast.dry_season:
        return too_little(forecast.predictand)
    return of_lean(leaning(forecast), forecast.predictand)


def too_little(predictand: Predictand) -> str:
    return "Next to none" if predictand.name in DEGREE_DAYS else "Dry season"


def chances(forecast: Forecast) -> str:
    """'5% cooler, 11% near normal, 84% warmer'."""
    if forecast.chances is None:
        return ""
    less, more = forecast.predictand.sides
    below, near, above = map(numerals.percent, percentages(forecast.chances))
    return f"{below} {less}, {near} near normal, {above} {more}"


def call(forecast: Forecast) -> str:
    """The side of the baseline that the signal takes: 'cooler than recent years'."""
    return f"{forecast.predictand.sides[forecast.signal_is_up]} than {reference(forecast.predictand)}"


def measure(forecast: Forecast) -> str:
    """What kind of figure it is: 'day-and-night average', or 'three-month total'."""
    if not forecast.predictand.is_total:
        return "day-and-night average" if forecast.predictand == TEMPERATURE else "average"
    return f"{('one', 'two', 'three', 'four', 'five', 'six')[forecast.period.months - 1]}-month total"


def at_station(station: Station) -> str:
    return f"as measured at {'its towns’ weather stations' if station.members else station.name}"


def on_the_map(area: str, forecast: Forecast) -> str:
    """Beside a place's statement, what the map's colour stands for."""
    normal = f"the {forecast.origin.normal} average"
    return f"The map compares {area} with {normal}: {against_the_normal(forecast).lower()}."


def degree_days(forecast: Forecast, units: str) -> str:
    amounts = Amounts.of(forecast.predictand, units)
    return (
        f"about {amounts.value(forecast.median)} (80% range {amounts.interval(forecast)}), "
        f"against a normal of {amounts.number(forecast.usual.value)}"
    )


def degree_days_title(wanted: DegreeDays, units: str) -> str:
    base = Amounts.of(TEMPERATURE, units).temperature(wanted.base).replace(".0", "")
    return f"{wanted.predictand.title} from {base}"


def usually(usual_chance: float, baseline_chance: float, predictand: Predictand) -> str:
    """What a threshold's chance is to be compared with. Warming has moved it since the normal's years."""
    usual = numerals.chance(usual_chance)
    if not predictand.has_trend:
        return f"usually {usual}"
    return f"{usual} in the normal’s years, and {numerals.chance(baseline_chance)} in recent years"


def subject(forecast: Forecast) -> str:
    """For a list of forecasts: what this one is for, unless that is its site itself."""
    if forecast.station:
        return "its towns’ stations" if "+" in forecast.station else f"station {forecast.station}"
    return forecast.area or ""


def not_covered(predictand: Predictand) -> str:
    return f"{predictand.title}: no forecast, because the model has no usable record for this place."


def no_forecast_for(names: Sequence[str]) -> str:
    return f"No forecast for {listed(names)}: the models have no usable record there."


def dynamical_models(forecast: Forecast) -> str:
    """'the dynamical models alpha and beta'."""
    names = str(forecast.guided_by).split(" + ")
    return f"the dynamical model{'s' if len(names) > 1 else ''} {listed(names)}"


def inputs_used(forecast: Forecast, uses_recent: bool) -> str:
    sentences = [f"It blends in {dynamical_models(forecast)}."] if forecast.guided_by else []
    if forecast.observed_to:
        lag = "" if forecast.observed_to == forecast.sst_month else ", a month behind the ocean data"
        sentences.append(f"It uses observations there up to {forecast.observed_to.name}{lag}.")
    elif uses_recent:
        sentences.append(
            f"It uses the ocean{'' if sentences else ' alone'}, without recent observations there."
        )
    return " ".join(sentences)


def pacific_state(nino34: float) -> str:
    """One month's value is not an event: NOAA declares those from several seasons."""
    size = abs(round(nino34, 1))
    if size < 0.5:
        return "neither El Niño nor La Niña conditions"
    strength = "strong" if size >= 1.5 else "moderate" if size >= 1 else "weak"
    return f"{strength} {'El Niño' if nino34 > 0 else 'La Niña'} conditions"


def pacific(nino34: float) -> str:
    warmth = "near its usual warmth" if abs(round(nino34, 1)) < 0.5 else "warm" if nino34 > 0 else "cool"
    return f"The tropical Pacific, which shifts the world’s weather, is {warmth}: {pacific_state(nino34)}."
