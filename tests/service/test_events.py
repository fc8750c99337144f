"""What readers are told of a month, whatever happens to its two predictands."""

import re
import shutil

import feedparser
import pytest
from fastapi.testclient import TestClient

from tests import world
from tidings import api
from tidings.errors import NotFoundError
from tidings.service import status
from tidings.store.home import Home
from tidings.web.app import create_app

SETTINGS = """
    archive_url = "https://example.org/outlook"
    [[recipients]]
    email = "reader@example.org"
"""
SITES = {"temperature": "Warm Bay", "rainfall": "Mombasa"}
REASON, SEASON = "The buoys were wrong", "August–October 2021"
MOST_EVENTS = 4
# What can happen to a predictand, by the last thing that did.
FOLLOWS = {
    None: ["issued"],
    "withdrawn": ["corrected", "restored"],
    **{kind: ["corrected", "withdrawn"] for kind in ("issued", "corrected", "restored")},
}


def newest_entry(home):
    feed = feedparser.parse((home / "bulletins/feed.xml").read_bytes())
    assert not feed.bozo and feed.version == "atom10"
    return feed.entries[0]


class Story:
    """Every sequence of events, as a tree: each event happens in a copy of the home of the one before."""

    def __init__(self, tidings, mail, today, folder):
        self.tidings, self.mail, self.today, self.folder = tidings, mail, today, folder
        self.told = 0

    def goes_on(self, home, past, feed_ids, steps=None):
        last = dict(past)
        for step in steps or [(name, kind) for name in SITES for kind in FOLLOWS[last.get(name)]]:
            self.told += 1
            events, copy = [*past, step], shutil.copytree(home, self.folder / f"home{self.told}")
            self.today(f"2021-07-{12 + len(events)}")
            self.happen(copy, events)
            try:
                feed_id = self.check(copy, events)
                assert feed_id not in feed_ids
            except AssertionError as error:
                error.add_note(f"After {events}")
                raise
            if len(events) < MOST_EVENTS:
                self.goes_on(copy, events, [*feed_ids, feed_id])
            shutil.rmtree(copy)

    @staticmethod
    def revision(events, name):
        return sum(one == name and kind in ("issued", "corrected") for one, kind in events)

    def happen(self, home, events):
        name, kind = events[-1]
        number, options = self.revision(events, name), ["--home", home, "--predictand", name]
        if kind == "withdrawn":
            self.tidings("withdraw", "2021-06", "--reason", REASON, *options)
        elif kind == "restored":
            self.tidings("release", "2021-06", "--revision", number, *options)
        else:  # each map is new, and far enough from the predictand's last to be a correction
            el_nino = 0.7 * (-1) ** number + len(events) / 100
            sst = world.write_sst(self.folder / "sst.nc", "2021-06", el_nino=el_nino)
            self.tidings("run", "--sst", sst, *options)

    def check(self, home, events):
        (name, kind), last = events[-1], dict(events)
        withdrawn = {one for one in last if last[one] == "withdrawn"}
        standing = last.keys() - withdrawn
        label = {
            "issued": f"{name.capitalize()} added: " if events[1:] else "",
            "corrected": "Correction: ",
            "restored": "Restored: ",
            "withdrawn": f"{name.capitalize()} withdrawn: " if standing else "Withdrawn: ",
        }[kind]

        assert any(one.needs_person for one in self.findings(home, "Delivery")) == bool(events[1:])
        self.mail.messages.clear()
        for _ in range(2):
            self.tidings("send", "--home", home)
        (message,) = self.mail.to("reader@example.org")
        text = message.get_body(["plain"]).get_content()
        if kind == "withdrawn":
            assert message["Subject"] == f"Withdrawn: the Tidings {name} outlook for {SEASON}"
            assert REASON in text and ("still stands" in text) == bool(standing)
        else:
            assert message["Subject"].startswith(f"{label}Tidings outlook for {SEASON}")
            assert {one for one, site in SITES.items() if site in text} == standing
        assert (home / "bulletins" / re.search(r"https://example.org/outlook/(\S+)", text)[1]).exists()

        entry = newest_entry(home)
        assert entry.title.startswith(f"{label}Outlook for {SEASON}")
        assert entry.updated.startswith(f"2021-07-{12 + len(events)}")
        index = (home / "bulletins/index.html").read_text()
        linked = (home / "bulletins" / entry.link.rpartition("/")[2]).read_text()
        page = TestClient(create_app(Home(home)), base_url="http://localhost").get("/bulletin").text
        for shown in (entry.summary, index):
            assert {one for one in SITES if re.search(f"not use the [a-z ]*{one}", shown)} == withdrawn
        for shown in (linked, page) if standing else ():
            assert {one for one, site in SITES.items() if site in shown} == standing
        assert not withdrawn or all(REASON in shown for shown in (entry.summary, index, linked, page))
        assert {one.text.split()[1] for one in self.findings(home, "Forecast")} == withdrawn
        assert not any(one.needs_person for one in self.findings(home, "Delivery"))

        for one in standing:
            assert set(api.place(SITES[one], predictand=one, home=home).revision) == {
                self.revision(events, one)
            }
        for one in withdrawn:
            with pytest.raises(NotFoundError, match=REASON):
                api.place(SITES[one], predictand=one, home=home)
            own = f'name="tidings-withdrawn" content="[^"]*{one}-{self.revision(events, one)}'
            (kept,) = (text for path in home.glob("bulletins/2*") if re.search(own, text := path.read_text()))
            assert SITES[one] in kept and "Do not use this outlook" in kept and "plan on" not in kept
        return entry.id

    @staticmethod
    def findings(home, topic):
        return [one for one in status.findings(Home(home)) if one.topic == topic]


@pytest.mark.parametrize("first", SITES)
@pytest.mark.long
def test_every_sequence_of_up_to_four_events(
    first, tidings, configure, mail, today, own_model, rain_model, home_path, tmp_path
):
    configure(SETTINGS, mail.settings)
    for model in (own_model, rain_model):
        tidings("models", "use", model)
    story = Story(tidings, mail, today, tmp_path)
    story.goes_on(home_path, [], [], [(first, "issued")])
    assert story.told == 1 + 3 + 10 + 36
