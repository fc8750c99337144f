import random
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

from tests import servers, world
from tests.faults import exit_code, start_poll
from tidings import api
from tidings.concepts.months import Month
from tidings.flows import jobs, steps
from tidings.service import polling
from tidings.service.polling import poll
from tidings.store.home import Home

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("prefect")]
READER = '[schedule]\nretrain = false\n[[recipients]]\nemail = "reader@example.org"'


@pytest.fixture(scope="module", autouse=True)
def prefect_server():
    from prefect.testing.utilities import prefect_test_harness

    with prefect_test_harness(server_startup_timeout=180):
        yield


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(steps, "RETRY_SECONDS", [0])


def test_telemetry_is_off():
    from prefect.settings import get_current_settings

    assert not get_current_settings().server.analytics_enabled


def test_an_outage_is_retried_and_bad_input_is_not(providers, configure, stored, tmp_path):
    world.gistemp("2020-01", "2021-04").to_netcdf(tmp_path / "land.nc")
    configure(f'[sources]\nsst = "{providers.url}/thredds/ncss/grid/sst.nc"\nobserved = "../land.nc"')
    providers.faults["subset"] = [403]
    assert Path(jobs.monthly("2021-03")).exists()
    assert ["2021-03" in request.path for request in providers.requests] == [True, True, False, False]
    providers.faults["subset"] = b"<html>"
    assert jobs.monthly("2021-04", return_state=True).is_failed()
    assert len(providers.requests) == 5 and len(stored()) == 6


def test_december_1997_from_a_copy_of_psls_service(providers, configure, stored, data):
    year = xr.load_dataset(data / "sst/cobe2/year1997.nc")
    providers.first, providers.last = Month.of(1997, 1), Month.of(1997, 12)
    providers.source = lambda months, _: year.isel(time=[month % 12 for month in months]).copy(deep=True)
    configure(providers.settings)
    assert "strong El Niño" in Path(jobs.monthly("1997-12")).read_text()
    assert stored("--lead", 3)[0]["opportunity"] and providers.sent() < 1e6


def test_the_first_poll_retrains(configure, tidings, own_model, sst_record, today):
    configure(f'[sources]\nsst = "{sst_record}"\nobserved = "{own_model.parent}/series.csv"')
    today("2024-01-12")
    tidings("models", "use", own_model)
    jobs.monthly()
    assert "Promoted" in tidings("status", fails=True).out


def test_each_retraining_that_fails_has_its_own_alert(configure, providers, mail, today):
    configure(providers.settings, mail.settings, '[operator]\nemail = "ops@example.org"')
    today("2021-07-20")
    providers.faults = {"observed": 404, "rainfall": 404}
    for predictand in ("temperature", "rainfall", "rainfall"):
        assert jobs.retrain(predictand, return_state=True).is_failed()
    assert [message["Subject"] for message in mail.to("ops@example.org")] == [
        "Tidings: Retraining the temperature model failed",
        "Tidings: Retraining the rainfall model failed",
    ]


def test_three_years_with_faults_end_as_three_clean_years_do(
    providers, mail, configure, today, home_path, tmp_path
):
    configure(providers.settings, mail.settings, READER)
    (tmp_path / "clean").mkdir()
    (tmp_path / "clean/tidings.toml").write_text(providers.settings)
    draw = random.Random(0)

    def zeros(dataset):
        return dataset.assign(sst=dataset.sst * 0)

    faults = [
        {"subset": [429, 503]},
        {"subset": 403, "file1": 502},
        {"subset": b"<html>", "file1": ["cut"]},
        {"subset": zeros},
        {"observed": 503},
        dict.fromkeys(["subset", "file1", "file2", "jma"], 503),
        "kill before step",
        "kill before commit",
        "largest file",
        "twice",
        "mail",
        "cache",
        "model",
        "database",
    ]
    months = world.span("2021-01", "2023-12")
    plan = dict(zip(draw.sample(months[1:], 2 * len(faults)), faults * 2, strict=True))
    for providers.last in months:
        date, fault = f"{providers.last.plus(1)}-12", plan.get(providers.last)
        today(date)
        poll(Home(tmp_path / "clean"))
        if fault in ("kill before step", "kill before commit", "largest file"):
            exit_code(start_poll(date, fault, draw.randrange(4) + 1000 * (fault == "largest file")))
        for path in home_path.glob({"cache": "cache/*/*.*", "model": "models/*/*"}.get(str(fault), "none")):
            path.write_bytes(b"damaged")
        rival = start_poll(date) if fault == "twice" else None
        providers.faults = dict(fault) if isinstance(fault, dict) else {}
        with mail.away() if fault == "mail" else nullcontext(), pytest.MonkeyPatch.context() as patch:
            if fault == "database":
                patch.setenv("TIDINGS_DATABASE_URL", "sqlite:///no/such/folder.db")
            state = jobs.monthly(return_state=True)
        providers.faults = {}
        assert state.is_completed() or fault
        if not state.is_completed() or fault == {"observed": 503}:  # that poll waits, on its cached copy
            jobs.monthly()
        if rival:
            exit_code(rival)
    clean = api.forecasts(all_revisions=True, home=tmp_path / "clean")
    assert len(clean) == 216 and (clean.kind == "live").all() and clean.observed.count() > 180
    pd.testing.assert_frame_equal(api.forecasts(all_revisions=True), clean, check_exact=True)
    assert len({message["Subject"] for _, message in mail.messages}) == len(mail.messages) == 36


def test_a_poll_that_is_stopped_starts_no_retraining(configure, tidings, sst_record, monkeypatch):
    def stop(*_):
        raise SystemExit

    configure(f'[sources]\nsst = "{sst_record}"')
    monkeypatch.setattr(polling, "find_newest", stop)
    with pytest.raises(SystemExit):
        jobs.monthly()
    status = tidings("status", fails=True).out
    assert "interrupted" in status and "Last retrain" not in status


def test_serve_uses_a_server_that_is_already_there(start, providers, mail, configure, home_path):
    from prefect.settings import get_current_settings

    providers.first = providers.last = Month.current().plus(-1)
    configure(providers.settings, mail.settings, READER)
    environment = {"PREFECT_API_URL": get_current_settings().api.url}
    service = start("serve", "--port", servers.free_port(), env=environment, stderr=None)
    servers.wait_for(lambda: mail.messages or service.poll() is not None, 400)
    service.terminate()
    assert service.wait(90) == 0 and len(mail.messages) == 1
    assert not (home_path / "prefect").exists()
