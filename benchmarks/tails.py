"""Whether the chances of very dry, wet, cold and warm seasons come true, since triggers rest on them."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Inputs, header, row
from benchmarks.networks import records
from benchmarks.skill import PLAN
from tidings.concepts.months import Month
from tidings.concepts.predictands import RAINFALL, TEMPERATURE
from tidings.forecast.distribution import Normal
from tidings.publish.words.numerals import estimate
from tidings.skill import seasonal
from tidings.training import hindcast, references

WELL_FILLED = 1000


def reliability(inputs: Inputs) -> Iterator[str]:
    """At lead 3, in bins of a tenth."""
    yield header("Record", "Event", "Stated", "Came true", "Well-filled bins", "The worst of them")
    for path, predictand in ((inputs.rain, RAINFALL), (inputs.globe, TEMPERATURE)):
        sst, observed = records(inputs, path, predictand)
        made = hindcast.as_if_live(sst, observed, Month.of(1995, 1), Month.of(2019, 12), PLAN)
        cases = references.as_cases(made, observed)
        forecast = seasonal.distribution(cases)
        for percentile in (10, 20, 80, 90):
            edge = Normal(0, cases["normal_sd"]).quantile(percentile / 100)
            if percentile < 50:
                event = seasonal.Event(forecast.cdf(edge), cases["observed"] < edge)
            else:
                event = seasonal.Event(forecast.above(edge), cases["observed"] > edge)
            bins = [one for one in seasonal.reliability(cases, event) if one.size >= WELL_FILLED]
            worst = max(bins, key=lambda one: abs(one.x - one.y.value))
            yield row(
                path.name,
                f"{'Below' if percentile < 50 else 'Above'} `p{percentile}`",
                f"{np.average(event.probability, weights=cases['weight']):.1%}",
                estimate(seasonal.rate(cases, event.happened), ".1%"),
                len(bins),
                f"{worst.x:.1%} stated, {estimate(worst.y, '.1%')} of {worst.size:,}",
            )
