import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests import world

FITTED = ["baseline", "baseline_sd", "lower_tercile", "upper_tercile"]


@pytest.fixture
def hindcast(tidings, sst_record, tmp_path):
    def run(table, *options, span=("2000-01", "2009-12"), fails=False):
        table.to_csv(tmp_path / "observed.csv")
        files = ["--sst", sst_record, "--observed", tmp_path / "observed.csv", "--out", tmp_path / "out.csv"]
        done = tidings("hindcast", "--from", span[0], "--to", span[1], *files, *options, fails=fails)
        return done.err if fails else pd.read_csv(tmp_path / "out.csv")

    return run


def only(table, *numbers):
    return table[table.index.str[5:].astype(int).isin(numbers)]


def test_a_season_across_the_new_year_is_forecast_at_every_lead_from_its_own_means(hindcast):
    table = world.series()
    found = hindcast(table, "--season", "NDJFM")
    assert list(found) == list(hindcast(table, "--lead", 3, span=("2000-01", "2000-01")))
    assert set(zip(found.sst_month.str[5:], found.lead, strict=True)) == {
        (f"{13 - lead:02d}", lead) for lead in range(3, 8)
    }
    winter = found.query("site == 'Warm Bay' and sst_month.str.startswith('2003')")
    assert np.allclose(winter.observed, table.loc["2003-11":"2004-03", "Warm Bay"].mean(), atol=1e-5)
    warm = found.query("site == 'Warm Bay' and lead == 3")
    assert ((warm["mean"] - warm.observed) ** 2).mean() < 0.6 * ((warm.baseline - warm.observed) ** 2).mean()


def test_a_seasons_range_allows_for_months_that_go_together(hindcast):
    found = hindcast(world.remembering_series(), "--season", "Apr-Sep", "--lead", 7)
    # Six months with an sd of 1 and a correlation of 0.8 have a mean with an sd of 0.81; apart it would be
    # 0.41.
    assert 0.7 < found.sd.mean() < 1


def test_several_seasons_are_told_apart(hindcast, tidings, sst_record, tmp_path):
    seasons = ["--season", "Jun-Sep", "--season", "jja", "--lead", 3]
    found = hindcast(world.series(), *seasons, span=("2000-01", "2001-12"))
    assert found.groupby("season").size().to_dict() == {"Jun-Aug": 6, "Jun-Sep": 6}
    files = ["--sst", sst_record, "--observed", tmp_path / "observed.csv", "--out", tmp_path / "out.nc"]
    tidings("hindcast", "--from", "2000-01", "--to", "2001-12", *files, *seasons)
    stored = xr.load_dataset(tmp_path / "out.nc")["mean"].sel(season="Jun-Sep", site="Nowhere")
    assert np.allclose(
        stored.squeeze(), found.query("season == 'Jun-Sep' and site == 'Nowhere'")["mean"], atol=1e-5
    )


def test_a_record_of_one_season_gives_that_season_and_no_other(hindcast):
    summer = only(world.series(), 6, 7, 8, 9)
    found = hindcast(summer, "--lead", 3)
    assert set(found.sst_month.str[5:]) == {"04"} and found.equals(
        hindcast(summer, "--season", "JJAS", "--lead", 3)
    )
    assert np.allclose(
        found.baseline_sd.mean(),
        hindcast(world.series(), "--season", "JJAS", "--lead", 3).baseline_sd.mean(),
        rtol=0.1,
    )
    assert "holds only Jun–Sep, and not Oct–Dec" in hindcast(summer, "--season", "OND", fails=True)
    assert "are SST months" in hindcast(summer, span=("2000-06", "2000-09"), fails=True)


@pytest.mark.parametrize("options", [["--season", "Nov-Mar"], ["--window", 3]], ids=["named", "running"])
def test_cross_validation_leaves_three_years_out_of_everything_that_is_fitted(hindcast, tmp_path, options):
    def forecasts(table, *more):
        found = hindcast(table, *options, "--lead", 3, "--cross-validate", *more, span=("2000-10", "2000-10"))
        return found.drop(columns="observed")

    table = world.series()
    before = forecasts(table, "--report", tmp_path)
    assert "cross-validated" in (page := (tmp_path / "index.html").read_text()) and "as if live" not in page
    left_out = table.copy()
    left_out.loc["2000-11":"2001-12"] += 2
    assert forecasts(left_out).equals(before)
    left_out.loc["1999-07":"2000-10"] += 2  # which the forecast itself may see, as recent observations
    assert forecasts(left_out)[FITTED].equals(before[FITTED])
    table.loc["2002-11":"2003-03"] += 2
    assert (forecasts(table)[FITTED] != before[FITTED]).all(axis=None)


@pytest.mark.parametrize(
    ("file", "options"), [("globe", []), ("rain_countries", ["--predictand", "rainfall", "--units", "mm"])]
)
@pytest.mark.long
def test_the_range_of_real_seasons_holds_four_outcomes_in_five(tidings, data, tmp_path, file, options):
    files = ["--sst", data / "sst/cobe2_ersst_4deg_1950-2022.nc", "--observed", data / f"skill/{file}.csv"]
    seasons = [part for season in ("Mar-Apr", "Jun-Sep", "Nov-Mar") for part in ("--season", season)]
    span = ["--from", "1995-01", "--to", "2019-12", "--lead", 3, "--out", tmp_path / "out.csv"]
    tidings("hindcast", *files, *seasons, *span, *options)
    found = pd.read_csv(tmp_path / "out.csv").dropna()
    cover = found.observed.between(found.q10, found.q90).groupby(found.season).mean()
    assert len(cover) == 3 and cover.between(0.76, 0.85).all()
