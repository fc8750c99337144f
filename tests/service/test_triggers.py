"""Live triggers: who is told what, and when."""

import json
import signal
from itertools import count

import pytest
from fastapi.testclient import TestClient

from tests import world
from tests.faults import exit_code, start_poll
from tidings import api
from tidings.concepts.months import Month
from tidings.errors import InputError, UnavailableError
from tidings.service.polling import poll
from tidings.service.status import findings
from tidings.settings import read_settings
from tidings.store.database import runs
from tidings.store.home import Home
from tidings.web.app import create_app

OFFICER = "officer@example.org"
# El Niño dries Kisumu. It is checked from the SST of May, June and July.
RULE = {
    "name": "Dry <Kisumu>",
    "site": "Kisumu",
    "predictand": "rainfall",
    "season": "Sep-Nov",
    "below": "p20",
    "chance": "30%",
    "leads": [3, 4, 5],
    "recipients": [OFFICER],
}
# It always fires, from the SST of June.
MILD = RULE | {"name": "Mild", "site": "Lima", "predictand": "temperature", "season": "Aug-Oct", "leads": 3}
MILD |= {"below": None, "above": "p1"}


def trigger(rule=RULE, **changes):
    lines = (f"{key} = {json.dumps(value)}" for key, value in (rule | changes).items() if value is not None)
    return "\n".join(["[[triggers]]", *lines])


@pytest.fixture
def issue(tidings, configure, mail, rain_model, today, tmp_path):
    configure(mail.settings, "[predictands.temperature]\nenabled = false", trigger())
    tidings("models", "use", rain_model)

    def run(month, el_nino, on=None):
        today(on or f"{Month.parse(month).plus(1)}-12")
        tidings("run", "--sst", world.write_sst(tmp_path / f"{month}.nc", month, el_nino=el_nino))

    return run


@pytest.fixture
def news(tidings, mail):
    def sent():
        mail.messages.clear()
        tidings("send")
        tidings("send")
        return [(message["Subject"].partition(":")[0], message.get_content()) for message in mail.to(OFFICER)]

    return sent


def about_triggers():
    return [(one.text, one.needs_person) for one in findings(Home()) if one.topic == "Trigger"]


def test_a_season_from_its_first_alert_to_its_end(database, issue, news, tidings, stored, home_path, today):
    issue("2021-05", 2)
    ((subject, text),) = news()
    (row,) = stored("--predictand", "rainfall", "--site", "Kisumu", "--season", "Sep-Nov", "--below", "p20")
    assert subject == "Trigger fired" and f"the chance is {row['chance_below']:.0%} (usually 20%)" in text
    assert f"which is {row['below']:.0f}"[:-1] in text and "chance of 30% or more of Sep–Nov rainfall" in text
    assert "no past record" in text
    page = (home_path / "bulletins/2021-05-rainfall.html").read_text()
    assert "Dry &lt;Kisumu&gt;, Sep–Nov 2021: fired" in page and OFFICER not in page

    issue("2021-06", 2.1)
    assert not news(), "it is sent once for a season"

    issue("2021-07", -2)  # so large a step is held
    assert not news() and len(api.triggers()) == 2
    tidings("release", "2021-07")
    ((subject, text),) = news()
    assert subject == "Trigger no longer fires" and "is short of the rule’s 30%" in text

    tidings("withdraw", "2021-07", "--reason", "Bad SST")
    ((subject, text),) = news()
    assert subject == "Trigger fires again" and "was withdrawn: Bad SST." in text
    assert any("Its forecast was withdrawn" in text and urgent for text, urgent in about_triggers())

    assert "Recipients to be told: 1" in tidings("withdraw", "2021-06", "--reason", "Worse").log
    ((subject, text),) = news()
    assert subject == "Alert’s forecast withdrawn" and "still fires" in text
    tidings("withdraw", "2021-05", "--reason", "Worst")
    ((subject, text),) = news()
    assert subject == "Alert withdrawn" and "do not act on that alert" in text
    assert not api.triggers().counts.any()

    today("2021-12-01")
    tidings("release", "2021-05", "--predictand", "rainfall", "--revision", 1)
    assert not news(), "the season has ended"


def test_its_past_is_quoted(issue, news, tidings, rain_model, sst_record, home_path):
    gauges = rain_model.parent / "gauges.xlsx"
    tested = tidings(
        "backtest",
        "--trigger",
        "dry <kisumu>",
        "--sst",
        sst_record,
        "--observed",
        gauges,
        "--from",
        "2010-01",
        "--format",
        "json",
    )
    outcomes = [row["outcome"] for row in json.loads(tested.out)]
    record = f"It caught {outcomes.count('hit')} of {outcomes.count('hit') + outcomes.count('miss')} bad year"
    issue("2019-05", 2)
    assert record in news()[0][1]
    issue("2021-05", 2, on="2021-07-01")
    tidings("verify", "--observed", gauges)
    seen = sum(
        world.rain(world.span("2019-09", "2019-11"), [one[2] for one in world.RAIN_STATIONS.values()])[:, 2]
    )
    outcome = "hit" if seen < api.triggers().threshold[0] else "false alarm"
    assert f"Its live seasons: Sep–Nov 2019, {outcome}." in news()[0][1]
    get = TestClient(create_app(Home()), base_url="http://127.0.0.1").get
    assert "A trigger fired" in get("/").text and len(get("/api/triggers").json()) == 2
    page = get("/triggers", params={"name": RULE["name"]}).text
    assert record in page and "Sep–Nov 2021: fired" in page and page.count("<tr>") == len(outcomes) + 7


def test_backfills_and_trials_never_fire(issue, news, tidings, tmp_path, sst_record):
    issue("2021-05", 2, on="2021-07-12")
    tidings(
        "run",
        "--sst",
        world.write_sst(tmp_path / "t.nc", "2021-06", el_nino=2),
        "--model",
        "rainfall",
        "--site",
        "Kenya",
    )
    assert not news() and api.triggers().empty
    assert any("a backfill, made too late" in text and urgent for text, urgent in about_triggers())


def test_late_data_is_no_good_news(issue, tidings, today):
    issue("2021-05", -2)
    today("2021-07-24")
    assert not any(urgent for _, urgent in about_triggers())
    today("2021-07-25")
    assert (
        "was not checked for September–November 2021 from the SST of 2021-06"
        in tidings("status", fails=True).out
    )
    page = TestClient(create_app(Home()), base_url="http://127.0.0.1").get("/triggers").text
    assert "could not be checked" in page and "no sign that all is well" in page


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"season": "Aug-Nov"}, "does not forecast Aug–Nov"),
        ({"site": "Oslo"}, "There is no forecast for Oslo"),
        ({"site": "Lodwar"}, "too small"),
    ],
)
def test_what_the_model_cannot_check_is_a_finding(issue, news, tidings, configure, mail, changes, words):
    configure(mail.settings, "[predictands.temperature]\nenabled = false", trigger(**changes))
    issue("2021-05", 2)
    assert not news() and words in api.triggers().problem.item()
    assert any(words in text and urgent for text, urgent in about_triggers())


def test_an_alert_that_could_not_be_sent_is_not_lost_when_it_lapses(issue, news, tidings, mail):
    issue("2021-05", 2)
    with mail.away():
        assert "did not reach" in tidings("send", fails=True).err
    assert any("has not been told" in text and urgent for text, urgent in about_triggers())
    issue("2021-06", -2)
    tidings("release", "2021-06")
    ((subject, text),) = news()
    assert subject == "Trigger no longer fires" and "From the ocean of May 2021 it was" in text


def test_one_that_may_have_arrived_is_repeated_only_on_request(issue, news, tidings, mail):
    issue("2021-05", 2)
    assert "Would send to officer@example.org: Trigger fired" in tidings("send", "--dry-run").out
    mail.hang_up = "after DATA"
    tidings("send", fails=True)
    mail.hang_up = None
    assert not news() and "tidings send --trigger 'Dry <Kisumu>'" in tidings("status", fails=True).out
    tidings("send", "--trigger", RULE["name"])
    assert len(mail.to(OFFICER)) == 1 and not any(urgent for _, urgent in about_triggers())


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"chance": "130%"}, "not a chance"),
        ({"chance": None}, "chance: Field required"),
        ({"below": None}, "Give one threshold"),
        ({"predictand": "temperature", "below": "80%"}, "percentage of a temperature"),
        ({"predictand": "temperature", "below": 25}, "add actual = true"),
        ({"predictand": "snow"}, "no predictand 'snow'"),
        ({"season": "autumn"}, "not a season"),
        ({"leads": [1]}, "no lead 1"),
        ({"leads": []}, "leads: "),
        ({"lead": 3}, "Did you mean 'leads'"),
        ({"site": "Zimbabwee"}, "Zimbabwee"),
        ({"recipients": ["slack://secret@host"]}, "not the URL"),
        ({"recipients": [OFFICER]}, "need a .mail. section"),
    ],
)
def test_a_bad_entry_is_refused_by_name(tmp_path, changes, words):
    (tmp_path / "tidings.toml").write_text(trigger(**{"recipients": "CHAT"} | changes))
    with pytest.raises(InputError, match=f"the trigger 'Dry <Kisumu>': .*{words}") as refusal:
        read_settings(tmp_path / "tidings.toml")
    assert "secret" not in str(refusal.value)


@pytest.fixture
def served(providers, mail, configure, today, monkeypatch):
    monkeypatch.setenv("CHAT", f"json://{providers.url.removeprefix('http://')}/hook")
    providers.first = Month.of(2021, 6)
    configure(
        providers.settings,
        mail.settings,
        "[schedule]\nretrain = false",
        trigger(MILD, recipients=[OFFICER, "CHAT"]),
    )
    today("2021-07-12")


def test_the_poll_sends_by_mail_and_chat_whatever_fails(served, providers, mail, tidings):
    with mail.away(), pytest.raises(UnavailableError):
        poll(Home())
    assert "Sent news of the trigger Mild to officer@example.org." in poll(Home())
    poll(Home())
    assert (
        len(mail.to(OFFICER)) == len(providers.posts) == 1 and "at the weather station" in providers.posts[0]
    )
    assert "Mild has no past record to quote" in tidings("status").out


@pytest.mark.long
def test_the_service_back_tests_a_new_trigger_once(served, providers, mail, caplog):
    providers.first = Month.of(1990, 1)
    poll(Home())
    (alert,) = mail.to(OFFICER)
    assert "Tested as if live on 2012 to 2020, it fired in 9 of 9 years" in alert.get_content()
    assert "and not of Lima itself" in alert.get_content()
    poll(Home())
    assert len(runs.of_job(Home().database, "backtest")) == 1


@pytest.mark.long
def test_a_kill_or_a_second_poll_neither_loses_nor_doubles_an_alert(served, providers, mail, home_path):
    settings = (home_path / "tidings.toml").read_text()
    (home_path / "tidings.toml").write_text(settings.partition("[[triggers]]")[0])
    poll(Home())
    for chance in count():
        (home_path / "tidings.toml").write_text(settings.replace("Mild", f"Mild {chance}"))
        code = exit_code(start_poll("2021-07-12", "kill before commit", chance))
        assert code in (0, -signal.SIGKILL)
        assert list(map(exit_code, [start_poll("2021-07-12"), start_poll("2021-07-12")])) == [0, 0]
        assert len(mail.to(OFFICER)) == len(providers.posts) == chance + 1
        if code == 0:
            break
    assert chance > 5


def test_a_run_on_named_sst_fetches_no_observations_for_a_record(configure, tidings, sst_record, today):
    today("2021-07-12")
    configure(f"[sources]\nsst = '{sst_record}'", trigger(MILD, recipients=[]))
    assert "does not name the observations" in tidings("run", "--month", "2021-06").log
    assert api.triggers().fired.item()
