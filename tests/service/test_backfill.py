import pytest

from tests import servers, world
from tidings.store.files import forecast_files

VALUES = ("site", "sst_month", "lead", "revision", "p_warm", "departure", "sd", "opportunity")


def values(rows):
    return [[row[name] for name in VALUES] for row in rows]


def test_it_equals_single_runs_and_scores_each_map_once(
    tidings, stored, sst_record, tmp_path, monkeypatch, database
):
    tidings("run", "--sst", sst_record, "--month", "2021-03")
    tally, score = tmp_path / "scored", forecast_files.forecast_months

    def counting(model, maps, *more):
        with tally.open("a") as file:  # the workers may be other processes
            file.write("x" * len(maps))
        return score(model, maps, *more)

    monkeypatch.setattr(forecast_files, "forecast_months", counting)
    assert (
        "Stored 29 months; 1 were already there"
        in tidings("backfill", "2021-01", "2023-06", "--sst", sst_record).out
    )
    assert "Stored 0 months; 30 were" in tidings("backfill", "2021-01", "2023-06", "--sst", sst_record).out
    assert len(tally.read_text()) == 2 * 29  # once for each predictand
    rows = stored("--from", "2022-05", "--to", "2022-05")
    monkeypatch.delenv("TIDINGS_DATABASE_URL", raising=False)
    tidings("run", "--sst", sst_record, "--month", "2022-05", "--home", tmp_path / "other")
    assert values(rows) == values(stored("--home", tmp_path / "other"))


def test_it_lists_what_it_could_not_do_and_sends_nothing(
    tidings, stored, tmp_path, mail, configure, home_path, today
):
    today("2021-05-12")
    configure(mail.settings, '[[recipients]]\nemail = "a@example.org"')
    dataset = world.sst_dataset(world.span("2021-01", "2021-04"))
    dataset.sst.values[1] = 0
    dataset.to_netcdf(tmp_path / "sst.nc")
    out = tidings(
        "backfill", "2020-12", "2021-04", "--sst", tmp_path / "sst.nc", "--bulletins", fails=True
    ).out
    assert "2020-12: sst.nc does not have" in out and "2021-02: sst.nc, 2021-02: 100% of the values" in out
    assert [row["sst_month"] for row in stored("--lead", 3)] == ["2021-01", "2021-03", "2021-04"]
    assert len(list(home_path.glob("bulletins/2021*"))) == 3
    assert not mail.messages


@pytest.mark.parametrize("span", [("2021-05", "2021-01"), ("1700-01", "1900-01"), ("2021-01", "8000-01")])
def test_an_impossible_range(tidings, sst_record, span):
    assert "range" in tidings("backfill", *span, "--sst", sst_record, fails=True).err


@pytest.mark.long
def test_it_resumes_after_a_kill(start, tidings, stored, sst_record, home_path, database):
    command = ["backfill", "2015-01", "2020-12", "--sst", sst_record]
    process = start(*command)
    servers.wait_for(lambda: list(home_path.glob("grids/2016/*.nc")))
    process.kill()
    process.wait()
    assert 0 < len(stored()) < 72 * 6 and len(stored()) % 6 == 0
    assert "Run `tidings backfill 2015-01 2020-12` again" in tidings("status", fails=True).out
    tidings(*command)
    assert len(stored("--all")) == 72 * 6
    assert "Backfill" not in tidings("status", fails=True).out


@pytest.mark.long
def test_a_dask_cluster_gives_the_same_forecasts(tidings, stored, sst_record, tmp_path, configure):
    from distributed import LocalCluster

    command = ["backfill", "2019-01", "2023-12", "--sst", sst_record]
    tidings(*command, "--home", tmp_path / "alone")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        configure(f'dask = "{cluster.scheduler_address}"')
        tidings(*command)
        assert cluster.scheduler.n_tasks >= 3
    assert values(stored()) == values(stored("--home", tmp_path / "alone"))
