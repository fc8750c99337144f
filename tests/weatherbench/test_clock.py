import cftime
import numpy as np
import pandas as pd
import pytest

from tidings.errors import InputError
from tidings.weatherbench.clock import DAY, Clock, minutes, parse_years

HOURLY, MONTHLY = Clock(monthly=False), Clock(monthly=True)


def test_weeks_and_months_are_those_of_pandas():
    hours = np.random.default_rng(0).integers(0, 200 * 8766, 5000)
    ticks = minutes(cftime.num2date(hours, "hours since 1900-01-01"))
    stamps = pd.Timestamp("1900") + pd.to_timedelta(hours, "h")
    np.testing.assert_array_equal(HOURLY.slots(ticks, "week") + 1, stamps.isocalendar().week)
    np.testing.assert_array_equal(HOURLY.slots(ticks, "month") + 1, stamps.month)
    assert HOURLY.time_name(ticks[0]) == stamps[0].strftime("%Y-%m-%d %H:%M")


@pytest.mark.parametrize("clock", [HOURLY, MONTHLY])
def test_a_leads_name_reads_back(clock):
    random = np.random.default_rng(1)
    for lead in random.integers(1, 500, 200) * random.choice([1, 60, DAY], 200):
        assert clock.parse_leads(clock.span_name(lead)) == [lead]


def test_spellings():
    assert HOURLY.parse_leads("5 Days, 72h,3d,1.5d,1w") == [1.5 * DAY, 3 * DAY, 5 * DAY, 7 * DAY]
    assert MONTHLY.parse_leads("3mo,3 months,1y") == [3, 12]
    assert parse_years("1979–2015") == parse_years("1979:2015") == range(1979, 2016)
    assert parse_years("2016") == range(2016, 2017)


@pytest.mark.parametrize("text", ["", "3", "3m", "0d", "-3d", "3mo", "3d,", "0.5min", "999999999w"])
def test_what_is_no_lead_is_refused(text):
    with pytest.raises(InputError, match="is not a lead"):
        HOURLY.parse_leads(text)


@pytest.mark.parametrize("text", ["", "2015-1979", "79-15", "1979-", "0000-2000", "1979,2015"])
def test_what_is_no_range_of_years_is_refused(text):
    with pytest.raises(InputError, match="is not a range of years"):
        parse_years(text)
