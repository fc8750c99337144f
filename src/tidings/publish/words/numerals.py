"""Numbers as readers see them. Those that stand side by side are rounded so that they add up."""

from math import isnan
from typing import NamedTuple

from tidings.concepts.predictands import Predictand
from tidings.concepts.predictors import Predictor
from tidings.concepts.units import UNITS, Unit
from tidings.forecast.site_forecast import Forecast
from tidings.publish.words.rounding import rounded_to_total
from tidings.skill.intervals import Estimate
from tidings.skill.track_record import Tally

# By a predictand's units and the setting `units`: the unit shown, its symbol, and its decimals.
_SHOWN = {
    ("°C", "C"): ("C", "°C", 1),
    ("°C", "F"): ("F", "°F", 1),
    ("mm", "C"): ("mm", "mm", 0),
    ("mm", "F"): ("in", "in", 2),
    ("°C days", "C"): ("C", "°C days", 0),
    ("°C days", "F"): ("F", "°F days", 0),
}


def percent(whole: int) -> str:
    """No season is certain, whatever the rounding."""
    return {0: "under 1%", 100: "over 99%"}.get(whole, f"{whole}%")


def chance(probability: float) -> str:
    return percent(round(100 * probability))


class Amounts(NamedTuple):
    """Writes a predictand's values in the reader's units, which the `setting` names."""

    predictand: Predictand
    unit: Unit
    symbol: str
    digits: int
    setting: str

    @classmethod
    def of(cls, predictand: Predictand, units: str) -> Amounts:
        name, symbol, digits = _SHOWN[predictand.units, units]
        return cls(predictand, UNITS[name], symbol, digits, units)

    @classmethod
    def of_forecast(cls, forecast: Forecast, units: str) -> Amounts:
        """With one more decimal where rounding would hide the signal of an opportunity."""
        usual = cls.of(forecast.predictand, units)
        is_hidden = forecast.opportunity and not usual.steps(usual.shift(forecast))
        return usual._replace(digits=usual.digits + 1) if is_hidden else usual

    @property
    def in_words(self) -> str:
        """The unit, for a sentence in which 'in in' would not do."""
        return "inches" if self.symbol == "in" else self.symbol

    @property
    def _step(self) -> float:
        """What one in the last printed place is worth."""
        return 10.0**-self.digits / self.unit.factor

    def steps(self, value: float) -> int:
        return round(value / self._step)

    def rounded(self, value: float) -> float:
        return self.steps(value) * self._step

    def plain(self, value: float) -> str:
        return f"{self.steps(value) / 10**self.digits:,.{self.digits}f}".replace("-", "−")

    def signed(self, change: float) -> str:
        return f"+{self.plain(change)}" if self.steps(change) > 0 else self.plain(change)

    def number(self, value: float) -> str:
        """A value on the scale of the deciles: a total, or else a departure from the normal."""
        return self.plain(value) if self.predictand.is_total else self.signed(value)

    def _with_symbol(self, number: str) -> str:
        return f"{number}\N{NO-BREAK SPACE}{self.symbol}"

    def value(self, value: float) -> str:
        return self._with_symbol(self.number(value))

    def change(self, change: float) -> str:
        return self._with_symbol(self.signed(change))

    def size(self, change: float) -> str:
        return self._with_symbol(self.plain(abs(change)))

    def _degrees(self, celsius: float) -> str:
        return self.plain(self.unit.from_base(celsius) / self.unit.factor)

    def temperature(self, celsius: float) -> str:
        return self._with_symbol(self._degrees(celsius))

    def actual_interval(self, forecast: Forecast) -> str:
        """Of a forecast that has a `temperature`."""
        return " to ".join(self._degrees(forecast.actual(end)) for end in (forecast.low, forecast.high))

    def interval(self, forecast: Forecast) -> str:
        return f"{self.number(forecast.low)} to {self.number(forecast.high)}"

    def level(self, forecast: Forecast, value: float) -> str:
        """A value on a forecast's scale as a thermometer or a gauge shows it, where the normal is known."""
        return self.value(value) if forecast.temperature is None else self.temperature(forecast.actual(value))

    def shift(self, forecast: Forecast) -> float:
        """The printed median less the printed baseline."""
        median = self.rounded(forecast.actual(forecast.median))
        return median - self.rounded(forecast.actual(forecast.baseline))

    def parts(self, forecast: Forecast) -> dict[Predictor, float]:
        """They add up to the `shift`."""
        exact = [part.amount / self._step for part in forecast.parts.values()]
        shares = rounded_to_total(exact, self.steps(self.shift(forecast)))
        return {
            predictor: steps * self._step for predictor, steps in zip(forecast.parts, shares, strict=True)
        }


def counted(number: int, noun: str) -> str:
    """'1 miss', or '2 misses'."""
    ending = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else ending}"


def count(tally: Tally) -> str:
    return f"{tally.hits:,} of {tally.total:,}"


def times(tally: Tally) -> str:
    return f"{counted(tally.hits, 'time')} in {tally.total:,}"


def tally(tally: Tally) -> str:
    """'92 of 102 (81–95%)'.

    The range is the 90% interval of the hit rate, as the table's caption must say.
    """
    if not tally.total:
        return "none so far"
    if not (rate := tally.rate):
        return f"{count(tally)} (too few to judge)"
    return f"{count(tally)} ({100 * rate.low:.0f}–{rate.high:.0%})"


def estimate(score: Estimate, form: str = ".3f") -> str:
    """'0.068 (0.051 to 0.084)'. A caption must say that one with no interval is from too few cases."""
    value, low, high = (format(number, f"z{form}").replace("-", "−") for number in score)
    if isnan(score.value):
        return "–"
    return value if isnan(score.low) else f"{value} ({low} to {high})"


def age(months: int) -> str:
    years, rest = divmod(months, 12)
    parts = [counted(number, unit) for number, unit in ((years, "year"), (rest, "month")) if number]
    return " and ".join(parts) or "under a month"
