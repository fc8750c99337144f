from itertools import product

import pytest

from tidings.concepts import periods
from tidings.concepts.months import Month
from tidings.concepts.periods import LENGTHS, Horizon, Period, Window
from tidings.errors import InputError

EVERY_SEASON = [Window(months, start) for months, start in product(LENGTHS, range(1, 13))]


@pytest.mark.parametrize(
    "typed", ["Jun-Sep", "jun-sep", "JJAS", "jjas", "June-September", "Jun–Sept.", " June to September "]
)
def test_the_spellings_of_a_season(typed):
    assert periods.season(typed) == Window(4, 6)


@pytest.mark.parametrize(
    ("typed", "name"), [("NDJFM", "Nov–Mar"), ("dec-jan", "Dec–Jan"), ("Mar", "Mar"), ("MA", "Mar–Apr")]
)
def test_other_seasons(typed, name):
    assert periods.season(typed).name == name


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("Jun-Dec", "7 months long"),
        ("Sep-Jun", "10 months"),
        *((bad, "not a season") for bad in ("J", "JJSA", "", "Ju-Se", "monsoon")),
    ],
)
def test_what_is_no_season(typed, cause):
    with pytest.raises(InputError, match=cause):
        periods.season(typed)


def test_june_to_september_from_april_is_lead_3():
    period = Horizon(4, 3).period(Month.of(2022, 4))
    assert (period.name, str(period), period.centre) == (
        "June–September 2022",
        "2022-06/2022-09",
        Month.of(2022, 7),
    )
    assert Period.parse("2022-11/03") == Period.parse("2022-11/2023-03") == Period(Month.of(2022, 11), 5)


@pytest.mark.parametrize("season", EVERY_SEASON, ids=lambda season: season.key)
def test_a_season_has_every_lead_up_to_7_at_which_it_starts_after_the_sst_month(season):
    assert periods.window(season.key) == season and len(periods.offsets(season.months)) == season.months
    period = Period(Month.of(2000, season.start), season.months)
    from_each_month = {
        month: season.horizons(season.leads, month) for month in period.first.plus(-12).through(period.first)
    }
    reached = [
        month
        for month, horizons in from_each_month.items()
        if horizons and horizons[0].period(month) == period
    ]
    assert reached == period.centre.plus(-7).through(period.first - 1)
