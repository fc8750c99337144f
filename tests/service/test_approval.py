"""A forecaster signs off each live forecast before anything goes out."""

import io

import pypdf
import pytest

from tidings.service.polling import poll
from tidings.store.home import Home

pytestmark = pytest.mark.long
PEOPLE = """
    [schedule]
    retrain = false
    approve = true
    [operator]
    email = "ops@example.org"
    [approver]
    email = "chief@example.org"
    [[recipients]]
    email = "reader@example.org"
    pdf = true
"""


@pytest.fixture(autouse=True)
def service(providers, mail, configure, today):
    configure(providers.settings, mail.settings, PEOPLE)
    today("2021-07-12")


def test_only_the_approver_hears_of_a_forecast_until_it_is_released(mail, tidings, today, home_path):
    assert "Awaiting approval: 2021-06." in poll(Home())
    poll(Home())
    (preview,) = mail.to("chief@example.org")
    assert len(mail.messages) == 1 and "is awaiting approval" in preview["Subject"]
    page = preview.get_body(["html"]).get_content()
    assert "Awaiting approval." in page and "tidings release 2021-06" in page and "Seattle" in page
    assert not list(home_path.glob("bulletins/2021-06*"))
    assert "2021-06 is awaiting approval" in tidings("status").out
    tidings("send")
    assert len(mail.messages) == 1, "the backfill of May does not go out in its place"

    today("2021-07-20")
    poll(Home())
    assert "still awaiting approval" in mail.to("chief@example.org")[1]["Subject"]
    assert "awaiting approval" in tidings("status", fails=True).out and not mail.to("reader@example.org")

    tidings("release", "2021-06")
    poll(Home())
    (bulletin,) = mail.to("reader@example.org")
    assert "Awaiting" not in bulletin.get_body(["html"]).get_content() and not mail.to("ops@example.org")
    (pdf,) = (part for part in bulletin.iter_attachments() if part.get_filename() == "outlook_2021-06.pdf")
    assert "Seattle" in pypdf.PdfReader(io.BytesIO(pdf.get_content())).pages[0].extract_text()
    assert "approval" not in tidings("status").out


def test_a_revision_waits_too(mail, tidings, providers, stored):
    poll(Home())
    tidings("release", "2021-06")
    poll(Home())
    providers.revised["2021-06"] = 0.05
    poll(Home())
    assert {(row["revision"], row["state"]) for row in stored("--from", "2021-06", "--all")} == {
        (1, "issued"),
        (2, "held"),
    }
    assert (len(mail.to("reader@example.org")), len(mail.to("chief@example.org"))) == (1, 2)
