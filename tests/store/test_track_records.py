"""The database counts verified forecasts as they are counted one by one."""

import pytest

from tests import world
from tidings.concepts.months import Month
from tidings.skill import track_record
from tidings.store.database import queries, track_records
from tidings.store.home import Home


@pytest.mark.usefixtures("database")
def test_tallies_and_the_newest_outcomes(tidings, sst_record, tmp_path):
    towns = "--site", "Seattle", "--site", "Inland=50,-110", "--predictand", "temperature"
    tidings("backfill", "2021-01", "2021-12", "--sst", sst_record, *towns)
    world.gistemp("2021-01", "2022-12").to_netcdf(tmp_path / "land.nc")
    reports = world.write_climat(tmp_path / "reports.txt", "2021-01", "2022-12")
    tidings("verify", "--observed", tmp_path / "land.nc", "--stations", reports)
    database = Home().database
    scored = list(queries.forecasts(database, queries.track_record(database, queries.Filter())))
    assert track_records.tally(database, queries.Filter()) == track_record.tally(scored)

    month = Month.of(2021, 11)
    records = track_records.TrackRecords(database, queries.Filter(), month)
    subjects = {(forecast.site, forecast.station) for forecast in scored}
    assert len(subjects) == 2
    for subject in subjects:
        ended = [one for one in scored if (one.site, one.station) == subject and one.period.last <= month]
        assert records.tallies()[subject] == track_record.tally(ended)
        assert records.newest(3, 4)[subject] == [one for one in ended if one.lead == 3][:-5:-1]
