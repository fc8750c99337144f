import email
import json
import re
import socket
from pathlib import Path

import pytest

from tests import servers, world
from tidings.delivery import chat

SITES = """
    [[sites]]
    name = "Quito"
    lat = -0.2
    lon = -78.5
    [[sites]]
    name = "Łódź"
    lat = 51.8
    lon = 19.5
"""
READERS = """
    [[recipients]]
    email = "ana@example.org"
    sites = "quito"
    only_opportunities = true
    units = "F"
    [[recipients]]
    email = "Bo <bo@example.org>"
    [[recipients]]
    email = "cy@example.org"
    sites = ["Łódź"]
    only_opportunities = true
"""


@pytest.fixture
def issued(tidings, configure, mail, tmp_path):
    configure(SITES, mail.settings, READERS)
    tidings("run", "--sst", world.write_sst(tmp_path / "sst.nc", "2021-05", el_nino=1.8))
    assert not mail.messages


@pytest.mark.parametrize("mail", ["starttls", "tls"], indirect=True)
def test_each_reader_gets_their_own_message_once(database, issued, tidings, mail):
    tidings("send")
    assert "Nobody is waiting" in tidings("send").out
    assert [recipients for recipients, _ in mail.messages] == [["ana@example.org"], ["bo@example.org"]]
    (ana,), (bo,) = mail.to("ana@example.org"), mail.to("bo@example.org")
    assert "bo@" not in ana.as_string() and "◆ Quito warmer than recent years" in ana["Subject"]
    text, page = (ana.get_body([kind]).get_content() for kind in ("plain", "html"))
    assert "Quito" in text and "°F" in text and "Łódź" not in text + page
    assert "Łódź" in bo.get_body(["plain"]).get_content()
    attached = {
        part["Content-ID"].strip("<>") for part in ana.walk() if part.get_content_type() == "image/png"
    }
    assert set(re.findall(r'src="cid:([^"]+)"', page)) == attached and len(attached) == 7
    assert "data:" not in page and "<script" not in page


def test_a_failure_spares_the_others_and_is_retried(issued, tidings, mail):
    mail.refuse = {"ana@example.org"}
    assert "ana@example.org" in tidings("send", fails=True).err
    assert "ana@example.org: failed" in tidings("status", fails=True).out
    mail.refuse = set()
    tidings("send")
    assert [recipients for recipients, _ in mail.messages] == [["bo@example.org"], ["ana@example.org"]]


def test_a_message_that_may_have_arrived_is_not_sent_again(issued, tidings, mail):
    mail.hang_up = "after DATA"
    tidings("send", fails=True)
    mail.hang_up = None
    tidings("send")
    assert len(mail.messages) == 2
    assert "unconfirmed" in tidings("status", fails=True).out


def test_preview_and_resend(issued, tidings, mail):
    lines = tidings("send", "--dry-run").out.splitlines()
    assert lines[0].startswith("Would send to ana@") and lines[4].startswith(
        "Would not send (no opportunity)"
    )
    assert email.message_from_bytes(Path(lines[1]).read_bytes())["To"] == "ana@example.org"
    assert not mail.messages
    tidings("send")
    with mail.away():
        tidings("send", "--again", fails=True)
    tidings("send")
    tidings("send", "--to", "BO@example.org", "--to", "new@example.org")
    assert [len(mail.to(f"{name}@example.org")) for name in ("ana", "bo", "new")] == [1, 2, 1]
    assert "one email address" in tidings("send", "--to", "a@example.org\nBcc: x@example.org", fails=True).err


def test_an_untrusted_server_gets_nothing(issued, tidings, mail, configure):
    configure(SITES, re.sub("ca_file.*", "", mail.settings), READERS)
    assert "certificate" in tidings("send", fails=True).err
    assert not mail.messages


def test_webhooks_and_secrets(issued, tidings, mail, providers, configure, monkeypatch, home_path):
    configure(SITES, mail.settings, READERS, '[[recipients]]\nurl_env = "TEAM_CHAT"')
    monkeypatch.setenv("TEAM_CHAT", providers.url.replace("http", "json") + "/hook/t0ps3cret")
    monkeypatch.setenv("TIDINGS_SMTP_PASSWORD", "wr0ng-word")
    providers.faults["hook"] = 500
    failed, status = tidings("send", fails=True), tidings("status", fails=True)
    assert "refused the login" in failed.err and "TEAM_CHAT did not accept" in failed.err
    monkeypatch.setenv("TIDINGS_SMTP_PASSWORD", servers.PASSWORD)
    providers.faults.clear()
    sent = tidings("send")
    tidings("send")
    (post,) = map(json.loads, providers.posts)
    assert "Quito" in post["title"] and "◆ Likely warmer than recent years" in post["message"]
    ours = "".join(line for line in (failed.log + sent.log).splitlines() if "mail.log" not in line)
    seen = (ours + failed.err + status.out + sent.out).encode() + b"".join(
        path.read_bytes() for path in home_path.rglob("*.*") if path.is_file()
    )
    assert not any(secret.encode() in seen for secret in ("t0ps3cret", "wr0ng-word", servers.PASSWORD))


def test_a_plain_run_sends_only_a_live_bulletin(tidings, mail, providers, configure, today):
    configure(providers.settings, mail.settings, '[[recipients]]\nemail = "bo@example.org"')
    today("2021-07-12")
    tidings("run", "--month", "2021-02")
    assert not mail.messages
    tidings("run")
    tidings("run")
    assert [message["Subject"].partition(":")[0] for _, message in mail.messages] == [
        "Tidings outlook for August–October 2021"
    ]


def test_a_hook_that_answers_too_late_is_not_posted_to_again(
    issued, tidings, providers, configure, monkeypatch
):
    configure('[[recipients]]\nurl_env = "TEAM_CHAT"')
    monkeypatch.setenv("TEAM_CHAT", providers.url.replace("http", "json") + "/hook")
    monkeypatch.setattr(chat, "DEADLINE_SECONDS", 0.2)
    providers.hook_seconds = 3
    assert "did not answer in time" in tidings("send", fails=True).err
    tidings("send")
    assert len(providers.posts) == 1


@pytest.fixture
def hook(issued, providers, configure, monkeypatch):
    configure(SITES, '[[recipients]]\nurl_env = "TEAM_CHAT"')
    monkeypatch.setenv("TEAM_CHAT", providers.url.replace("http", "json") + "/hook")


@pytest.mark.parametrize("fault", [504, "drop"])
def test_a_hook_that_may_have_taken_the_post_gets_it_once(hook, tidings, providers, fault):
    providers.faults["hook"] = fault
    assert "may or may not have reached $TEAM_CHAT" in tidings("send", fails=True).err
    tidings("send")
    assert len(providers.posts) == 1


def test_a_hook_that_is_down_is_tried_again(hook, tidings, providers, monkeypatch):
    with monkeypatch.context() as down:
        down.setenv("TEAM_CHAT", f"json://127.0.0.1:{servers.free_port()}/hook")
        assert "did not reach" in tidings("send", fails=True).err
    tidings("send")
    assert len(providers.posts) == 1


def test_a_long_chat_message_is_split_to_fit_discord(hook, tidings, providers, configure, monkeypatch):
    from apprise.plugins.discord import NotifyDiscord

    towns = [f'[[sites]]\nname = "Town {n}"\nlat = 50\nlon = {4 * n + 9}' for n in range(20)]
    configure(*towns, '[[recipients]]\nurl_env = "TEAM_CHAT"')
    monkeypatch.setattr(NotifyDiscord, "notify_url", f"{providers.url}/hook")
    monkeypatch.setattr(NotifyDiscord, "request_rate_per_sec", 0)
    monkeypatch.setenv("TEAM_CHAT", f"discord://{'1' * 18}/{'t' * 64}")
    tidings("send")
    parts = [json.loads(post)["content"] for post in providers.posts]
    assert len(parts) > 1 and max(map(len, parts)) <= 2000 and "Town 19" in "".join(parts)


def test_a_hang_up_before_the_content_is_tried_again(issued, tidings, mail):
    mail.hang_up = "before DATA"
    assert "did not reach ana@example.org" in tidings("send", fails=True).err
    mail.hang_up = None
    tidings("send")
    assert len(mail.messages) == 2


def test_a_mail_server_that_never_greets_is_waited_for_once(issued, tidings, configure, monkeypatch):
    monkeypatch.setattr("tidings.delivery.mail.CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        configure(SITES, f'[mail]\nhost = "127.0.0.1"\nport = {port}\nsender = "t@example.org"', READERS)
        assert tidings("send", fails=True).err.count("did not answer within") == 3
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


@pytest.mark.parametrize("name", ["Doe, Jane", '"Doe, Jane"', "Zoë; O'Neil: (ops)"])
def test_a_name_never_makes_a_second_recipient(issued, tidings, mail, configure, name):
    configure(SITES, mail.settings, f"[[recipients]]\nemail = {json.dumps(f'{name} <jane@example.org>')}")
    tidings("send")
    ((recipients, message),) = mail.messages
    assert recipients == ["jane@example.org"]
    assert [address.display_name for address in message["To"].addresses] == [name.strip('"')]


def test_a_named_recipient_keeps_their_sites_however_they_are_written(issued, tidings, mail):
    tidings("send", "--to", "Cy Twombly <CY@example.org>")
    (message,) = mail.to("cy@example.org")
    assert "Quito" not in message.get_body(["plain"]).get_content()


def test_a_sites_name_adds_no_header(issued, tidings, mail, configure):
    name = "=?utf-8?q?x=0D=0AX-Extra:_1?="
    configure(SITES.replace("Quito", name), mail.settings, '[[recipients]]\nemail = "bo@example.org"')
    tidings("send")
    (message,) = mail.to("bo@example.org")
    assert "X-Extra" not in message and f"◆ {name} warmer" in message["Subject"]
