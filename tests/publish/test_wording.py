"""Words never contradict numbers: a property of every cell, country, lead and predictand of real months."""

import re

import numpy as np
import pytest

from tidings.concepts.months import Month
from tidings.concepts.predictors import LAND
from tidings.forecast import sites
from tidings.geography import towns
from tidings.geography.places import Place
from tidings.publish import outlooks
from tidings.publish.drawing import legends
from tidings.publish.issue import Issue
from tidings.publish.overview import Overview
from tidings.publish.words import numerals, statements, wording
from tidings.publish.words.rounding import rounded_to_total
from tidings.skill.track_record import HeldOut, Tally
from tidings.store.database import queries
from tidings.store.home import Home


def number(text):
    return float(re.search(r"[-+]?[\d.]+", text.replace("−", "-").replace(",", ""))[0])


def percents(text):
    return [int(one) for one in re.findall(r"(\d+)%", text.replace("under 1", "0").replace("over 99", "100"))]


def every_period(home, month, predictand, *, with_towns=False):
    issue = Issue(home, queries.shown(home.database, Month.parse(month), predictand=predictand))
    domain = issue.model.domain
    everywhere = [
        sites.Site(domain.place_of(at)._replace(name=f"series {at}"), at, domain.area(at), "")
        for at in range(len(domain))
    ]
    if with_towns:
        largest = towns.within(-60, 90, -180, 180, 150)
        everywhere += sites.covered(issue.model, [Place(one.label, one.point) for one in largest])
    found = outlooks.of_sites(issue, everywhere, with_past=False)
    return [period for outlook in found for period in outlook.periods.values()]


def numbers(text):
    return [number(one) for one in re.findall(r"[-+−]?\d[\d,]*(?:\.\d+)?", text)]


def check_the_map_words(forecast):
    words, chances = wording.against_the_normal(forecast), percents(wording.chances(forecast))
    assert sum(chances) == 100 and np.allclose(chances, 100 * np.array(forecast.chances), atol=1)
    if max(chances) < 40 or not (forecast.has_skill or forecast.predictand.has_trend):
        assert words.startswith("No clear lean")
        return
    (percent,) = percents(words)
    named = [name in words for name in wording.terciles(forecast.predictand)].index(True)
    assert percent == chances[named] == max(chances)


def check_the_statement(forecast, record, units):
    """Its direction, size and chance are all of the forecast against its baseline."""
    said, expected = statements.of(forecast, units), statements.expected(forecast, units)
    *terms, total = (number(amount) for _, amount in statements.parts(forecast, units))
    assert (
        sum(terms) == pytest.approx(total, abs=1e-6) and said.headline.startswith("◆") == forecast.opportunity
    )
    has_level = forecast.temperature is not None or forecast.predictand.is_total
    shift = total - terms[0] if has_level else total
    if has_level:
        value, _, _, low, high = numbers(expected)[:5]
        assert low <= value == total <= high
    if not said.direction:
        assert not forecast.opportunity and (
            forecast.confidence < 0.6 or not forecast.has_skill or abs(shift) < 1e-6
        )
        assert "%" not in said.in_brief
        return
    is_up = said.direction == forecast.predictand.sides[1]
    chance = forecast.p_warm if is_up else 1 - forecast.p_warm
    assert percents(said.how_sure) == [round(100 * chance)] and chance > 0.5
    assert f"{said.direction} than {wording.reference(forecast.predictand)}" in said.headline
    assert number(said.headline) == pytest.approx(shift if is_up else -shift, abs=1e-6)
    assert has_level or not shift or ("above" if is_up else "below") in expected.partition(",")[0]
    past = record.flagged if forecast.opportunity else record.every
    assert not past.total or numerals.times(past) in statements.record(forecast, record)


def check(periods, units):
    assert len(periods) > 2000
    for forecast, record in periods:
        if forecast.dry_season:
            assert "%" not in statements.of(forecast, units).in_brief and not forecast.opportunity
        else:
            check_the_map_words(forecast)
            check_the_statement(forecast, record, units)


@pytest.mark.parametrize("predictand", ["temperature", "rainfall"])
@pytest.mark.parametrize(("month", "units"), [("2022-04", "C"), ("2021-11", "F")])
def test_the_samples_months(demo_home, month, units, predictand):
    check(every_period(Home(demo_home), month, predictand, with_towns=True), units)


@pytest.mark.long
def test_a_real_el_nino_with_recent_observations(tidings, data):
    observed = data / "observed/gistemp_2deg_clipped_1950-2020.nc"
    tidings("run", "--sst", data / "sst/cobe2", "--month", "1997-12", "--observed", observed)
    periods = every_period(Home(), "1997-12", "temperature")
    assert sum(period.forecast.parts[LAND].amount != 0 for period in periods) > 10_000
    check(periods, "C")


def test_a_maps_colours_and_caption_agree_with_the_headlines(demo_home):
    home = Home(demo_home)
    issue = Issue(home, queries.shown(home.database))
    overview = Overview(issue, issue.horizon())
    shading, forecasts = (
        overview.shading(),
        [one.forecast for one in every_period(home, "2022-04", "temperature")],
    )
    swatches = [(ramp.title, label) for ramp in shading.ramps for label in ramp.labels]
    headlines = [one for one in forecasts if one.horizon == (3, 3)]
    for forecast, colour, arrow in zip(headlines, shading.classes, shading.arrows, strict=True):
        (title, label), headline = swatches[colour], wording.against_the_normal(forecast)
        assert colour != legends.NOTHING and title.partition(",")[0].lower() in headline.lower()
        assert not label or 0 <= percents(headline)[0] - number(label) < (21 if "+" in label else 10)
        assert arrow == forecast.opportunity * np.sign(forecast.p_warm - 0.5)
    assert "cooler than normal on under 1%" in overview.caption


def test_the_rainfall_map_hides_a_lean_only_under_a_key_that_says_so(demo_home):
    home = Home(demo_home)
    issue = Issue(home, queries.shown(home.database, predictand="rainfall"))
    shading = Overview(issue, issue.horizon()).shading()
    titles = [ramp.title.partition(",")[0] for ramp in shading.ramps for _ in ramp.labels]
    periods = [one for one in every_period(home, "2022-04", "rainfall") if one.horizon == issue.horizon()]
    for (forecast, record), colour in zip(periods, shading.classes, strict=True):
        if record.skilled or forecast.dry_season:
            assert titles[colour].lower() in wording.against_the_normal(forecast).lower()
        else:
            assert shading.colours[colour] == legends.NEUTRAL
            assert wording.against_the_normal(forecast).startswith("No clear lean")
    assert "No clear lean, or no skill" in [ramp.title for ramp in shading.ramps]


def test_rounded_parts_add_up():
    random = np.random.default_rng(0)
    for parts in random.normal(0, 3, (500, 3)) * (random.random((500, 3)) > 0.2):
        whole = rounded_to_total(parts.tolist(), round(parts.sum()))
        assert sum(whole) == round(parts.sum()) and np.allclose(whole, parts, atol=1)
        assert not np.any(np.array(whole)[parts == 0])


def test_a_thin_record_says_so_and_nothing_is_certain():
    assert numerals.tally(Tally(12, 12, 4)) == "12 of 12 (too few to judge)"
    assert (numerals.chance(0.9999), numerals.chance(0.001)) == ("over 99%", "under 1%")


def test_a_verified_record_is_remarked_on_only_if_it_is_long_and_far_from_the_tests():
    tested = HeldOut(Tally(0, 0, 0), Tally(141, 194, 65), None, True, 0.7)
    assert "worse than its tests: right 12 times in 29, against 141 times in 194" in statements.caveat(
        Tally(12, 29, 5), tested
    )
    assert statements.caveat(Tally(20, 29, 5), tested) == statements.caveat(Tally(1, 6, 1), tested) == ""
