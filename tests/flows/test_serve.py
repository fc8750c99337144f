import signal

import pytest
import requests

from tests import servers
from tidings.concepts import months
from tidings.concepts.months import Month

pytestmark = pytest.mark.long

EVERY_MINUTE = '[schedule]\ncron = "* * * * *"\nretrain = false\n[[recipients]]\nemail = "reader@example.org"'
NEWEST_LOGS = {"sort": "TIMESTAMP_DESC", "limit": 200}


def test_from_serve_through_the_providers_and_mail_to_the_live_scorecard(
    start, tidings, providers, mail, configure, stored, tmp_path, home_path, monkeypatch
):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    newest = Month.current().plus(-1)
    providers.first, providers.last = newest.plus(-30), newest.plus(-1)
    configure(providers.settings, mail.settings, EVERY_MINUTE)
    with monkeypatch.context() as last_year:
        last_year.setattr(months, "now", lambda: newest.plus(-11).day(12))
        tidings("run", "--month", newest.plus(-12), "--site", "Seattle")
    web, prefect = servers.free_port(), servers.free_port()
    with (tmp_path / "log").open("w") as log:
        service = start("serve", "--port", web, "--prefect-port", prefect, stderr=log)

    def until(condition):
        servers.wait_for(lambda: condition() or service.poll() is not None, 400)
        assert service.poll() is None, (tmp_path / "log").read_text()

    def runs():
        return requests.post(f"{api}/flow_runs/filter", json={}, timeout=30).json()

    api = f"http://127.0.0.1:{prefect}/api"
    until(lambda: mail.messages)
    assert "Temperature outlook" in requests.get(f"http://127.0.0.1:{web}", timeout=30).text
    assert (
        "<html"
        in requests.get(f"http://127.0.0.1:{prefect}/", headers={"Accept": "text/html"}, timeout=30).text
    )
    assert "already running" in start("serve", "--port", servers.free_port()).communicate()[1]

    for origin, status in (("https://elsewhere.example", 403), (f"http://localhost:{prefect}", 200)):
        reply = requests.post(f"{api}/flow_runs/filter", json={}, headers={"Origin": origin}, timeout=30)
        assert reply.status_code == status
    assert requests.get(f"{api}/health", headers={"Host": "elsewhere.example"}, timeout=30).status_code == 400

    providers.last = newest
    until(
        lambda: (
            len(mail.messages) == 2
            and any(run["auto_scheduled"] and run["state_type"] == "COMPLETED" for run in runs())
        )
    )

    providers.first = Month.of(2019, 1)
    deployment = requests.get(f"{api}/deployments/name/tidings-backfill/manual", timeout=30).json()
    order = {"parameters": {"first": "2019-01", "last": "2019-03"}, "state": {"type": "SCHEDULED"}}
    # Prefect answers 503 while its SQLite file is busy, and its own client then asks again.
    for _ in range(5):
        reply = requests.post(f"{api}/deployments/{deployment['id']}/create_flow_run", json=order, timeout=90)
        if reply.status_code != 503:
            break
    reply.raise_for_status()
    until(lambda: len(stored("--to", "2019-12")) == 18)

    until(lambda: "Stored 3 months" in requests.post(f"{api}/logs/filter", json=NEWEST_LOGS, timeout=30).text)

    scores = requests.get(f"http://127.0.0.1:{web}/api/scorecard", timeout=60).json()
    assert {(row["kind"], row["count"] > 0) for row in scores if row["score"] == "hit_rate"} == {
        ("live", True),
        ("backfill", True),
    }
    assert requests.get(f"http://127.0.0.1:{web}/health", timeout=60).json() == {"ok": True, "attention": []}
    assert servers.PASSWORD not in str(runs())
    service.send_signal(signal.SIGTERM)
    assert service.wait(90) == 0
    assert not servers.listening(web) and not servers.listening(prefect)
    assert "It has stopped" in tidings("status", fails=True).out
    assert len(mail.messages) == 2
    assert servers.PASSWORD not in (tmp_path / "log").read_text()


@pytest.mark.parametrize("schedule", ['cron = "daily"', 'timezone = "Mars/Olympus"'])
def test_a_bad_schedule_is_refused_at_once(start, tidings, configure, schedule):
    configure("[schedule]", schedule)
    assert "needs a cron line" in start("serve").communicate()[1]
    assert "ATTENTION  Schedule" in tidings("status", fails=True).out


def test_a_port_that_is_taken(start, providers):
    assert (
        "Choose another --port" in start("web", "--port", providers.url.rpartition(":")[2]).communicate()[1]
    )
