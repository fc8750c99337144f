import pytest

from tests import servers, world
from tidings.concepts.months import Month
from tidings.errors import UnavailableError
from tidings.service.polling import poll
from tidings.store.home import Home

pytestmark = pytest.mark.usefixtures("service")


def issued(stored, *options):
    return [(row["sst_month"], row["revision"], row["kind"]) for row in stored("--lead", 3, *options)]


def test_the_first_day(stored, mail, tidings, database):
    poll(Home())
    assert issued(stored) == [(f"2021-0{n}", 1, "live" if n == 6 else "backfill") for n in range(1, 7)]
    (message,) = mail.to("reader@example.org")
    assert "How earlier forecasts turned out" in message.get_body(["html"]).get_content()
    assert len(mail.messages) == 1
    status = tidings("status", "--probe").out
    assert all(
        words in status
        for words in ("newest month is 2021-06", "starter model", "1 of 1", "127.0.0.1 answers")
    )


def test_not_out_yet_is_quiet_until_overdue(stored, mail, tidings, today):
    poll(Home())
    before = stored("--all")
    today("2021-08-24")
    poll(Home())
    assert len(mail.messages) == 1 and stored("--all") == before
    tidings("status")
    for day in ("2021-08-25", "2021-08-26"):
        today(day)
        poll(Home())
    (alert,) = mail.to("ops@example.org")
    assert "2021-07 was due by 2021-08-25" in alert.get_content()
    assert "ATTENTION  SST" in tidings("status", fails=True).out


def test_after_downtime_every_month_is_issued_and_the_newest_sent(stored, mail, providers, today, home_path):
    poll(Home())
    providers.last = Month.of(2021, 10)
    today("2021-11-15")
    notes = (f"Issued 2021-{month:02d}. Issued 2021-{month:02d} (rainfall)." for month in range(7, 11))
    assert " ".join(notes) in poll(Home())
    assert [kind for _, _, kind in issued(stored, "--from", "2021-07")] == ["backfill"] * 3 + ["live"]
    assert ["December 2021–February 2022" in message["Subject"] for _, message in mail.messages] == [
        False,
        True,
    ]
    assert len(list(home_path.glob("bulletins/2021*"))) == 5


def test_revisions_of_the_last_two_months_are_stored_and_not_sent(stored, mail, providers):
    poll(Home())
    providers.revised = dict.fromkeys(["2021-04", "2021-05", "2021-06"], 0.1)
    poll(Home())
    poll(Home())
    assert [row[:2] for row in issued(stored, "--all", "--from", "2021-04")] == [
        ("2021-04", 1),
        ("2021-05", 1),
        ("2021-05", 2),
        ("2021-06", 1),
        ("2021-06", 2),
    ]
    assert len(mail.messages) == 1


def test_one_failing_stage_does_not_hold_up_the_bulletin(mail, providers, tidings, monkeypatch):
    monkeypatch.setenv("TIDINGS_HEARTBEAT_URL", f"{providers.url}/beat")
    providers.faults["observed"] = 404
    for _ in range(2):
        with pytest.raises(UnavailableError, match="404"):
            poll(Home())
    assert len(mail.to("reader@example.org")) == len(mail.to("ops@example.org")) == 1
    assert "ATTENTION  Last poll" in tidings("status", fails=True).out
    assert [request.path for request in providers.requests].count("/beat") == 0
    providers.faults.clear()
    poll(Home())
    assert providers.requests[-1].path == "/beat"
    tidings("status")


def test_a_failed_delivery_is_retried_while_the_providers_are_down(mail, providers):
    with mail.away(), pytest.raises(UnavailableError, match="mail server"):
        poll(Home())
    providers.faults = dict.fromkeys(["subset", "file1", "file2", "jma", "observed"], 503)
    with pytest.raises(UnavailableError):
        poll(Home())
    assert len(mail.to("reader@example.org")) == 1


@pytest.mark.parametrize("psl_is_down", [False, True])
def test_a_model_that_was_only_tried_is_not_what_readers_get(tidings, mail, stored, providers, psl_is_down):
    tidings("run", "--model", "seattle")
    providers.faults = dict.fromkeys(["subset", "file1", "file2"] * psl_is_down, 503)
    poll(Home())
    assert stored("--lead", 3)[-1]["model"].startswith("global")
    assert "Model global-" in mail.to("reader@example.org")[0].get_body(["plain"]).get_content()


def test_status_notices_an_empty_home_and_a_dead_service(tidings, today):
    assert "No month is stored" in tidings("status", fails=True).out
    poll(Home())
    today("2021-07-20")
    assert "Is `tidings serve` running?" in tidings("status", fails=True).out


def test_a_month_run_by_hand_is_not_news(tidings, mail, providers, tmp_path, home_path):
    tidings("run", "--sst", world.write_sst(tmp_path / "sst.nc", "1997-12"))
    providers.faults = dict.fromkeys(["subset", "file1", "file2", "jma"], 503)
    with pytest.raises(UnavailableError):
        poll(Home())
    assert not mail.to("reader@example.org")
    providers.faults.clear()
    poll(Home())
    (message,) = mail.to("reader@example.org")
    assert "August–October 2021" in message["Subject"]
    assert len(list(home_path.glob("bulletins/[12]*"))) == 2


def test_naming_a_site_leaves_the_published_bulletin(tidings, home_path):
    poll(Home())
    published = (home_path / "bulletins/2021-06.html").read_bytes()
    assert tidings("run", "--site", "Nairobi=-1.3,36.8").out.strip().endswith("2021-06_Nairobi.html")
    assert (home_path / "bulletins/2021-06.html").read_bytes() == published


def test_a_damaged_old_grid_does_not_stop_a_new_site(tidings, stored, home_path):
    poll(Home())
    next(home_path.glob("grids/*/2021-02*")).write_bytes(b"")
    with (home_path / "tidings.toml").open("a") as settings:
        settings.write('\n[[sites]]\nname = "Oslo"\nlat = 60\nlon = 11')
    poll(Home())
    assert len(stored("--site", "Oslo")) == 5 * 6
    tidings("run", "--month", "2021-02")
    assert len(stored("--site", "Oslo")) == 6 * 6


def test_the_heartbeats_address_stays_out_of_the_log(monkeypatch, caplog):
    monkeypatch.setenv("TIDINGS_HEARTBEAT_URL", f"http://127.0.0.1:{servers.free_port()}/t0ps3cret")
    poll(Home())
    assert "did not take the heartbeat" in caplog.text and "t0ps3cret" not in caplog.text


def test_a_good_poll_clears_a_failed_run(tidings, providers):
    providers.faults = dict.fromkeys(["subset", "file1", "file2", "jma"], 503)
    tidings("run", fails=True)
    providers.faults.clear()
    poll(Home())
    tidings("status")
