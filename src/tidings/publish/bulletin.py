"""The bulletin: one month, for some sites, as a page or as the parts of a message."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from tidings.concepts.months import Month
from tidings.concepts.predictands import PREDICTANDS, RAINFALL, TEMPERATURE, Predictand
from tidings.errors import InputError
from tidings.forecast import anomalies, sites
from tidings.forecast.sites import Site
from tidings.geography import stations
from tidings.geography.places import DEFAULT_PLACE, Place, name_key, named_place
from tidings.ingest.sst.products import JMA_CREDIT, credit
from tidings.publish import degree_day_rows, outlooks, pages, pdf, stored_pages, trigger_accounts
from tidings.publish.drawing import logos, maps, ocean
from tidings.publish.exports import tables
from tidings.publish.issue import Issue
from tidings.publish.outlooks import Outlook
from tidings.publish.overview import Overview, can_be_mapped
from tidings.publish.words import notices, numerals, statements, wording
from tidings.publish.words.numerals import Amounts
from tidings.store.database import events, queries
from tidings.store.database.events import Event
from tidings.text import listed, search_key

# Up to 6 sites get a full entry each. More get a row each, of which a message holds only so many, and then
# only a few of their outlooks are charted.
MOST_SITES_IN_FULL = 6
MOST_SITES_IN_A_MESSAGE = 40
MOST_CHARTED_OF_MANY = 3
MOST_NAMED_IN_THE_SUMMARY = 8
MOST_TRIGGERS = 20
MOST_SITES_IN_A_PDF = 2000


class Part:
    """What a bulletin says of one predictand."""

    def __init__(self, issue: Issue, shown: Sequence[Site]) -> None:
        self.issue = issue
        self.sites = shown
        self.card = issue.model.card
        self.headline = issue.horizon()
        self.period = issue.period(self.headline).name
        self.outlooks = outlooks.of_sites(issue, shown)

    @cached_property
    def overviews(self) -> list[Overview]:
        """Of the headline and the named seasons. A model of one series has no area to map."""
        domain = self.issue.model.domain
        horizons = dict.fromkeys([self.headline, *self.issue.named_seasons])
        is_mapped = len(domain) > 1 and can_be_mapped(domain)
        return [Overview(self.issue, horizon) for horizon in horizons if is_mapped]

    @property
    def age(self) -> str:
        issued_at = self.issue.revision.issued_at
        return numerals.age(max(Month.of(issued_at.year, issued_at.month) - self.card.last_month, 0))


class Entry(NamedTuple):
    """A site, with its outlook for each predictand. Its `anchor` is the same in every bulletin."""

    name: str
    anchor: str
    outlooks: list[Outlook]

    def lacks(self, predictands: Sequence[Predictand]) -> list[Predictand]:
        return [one for one in predictands if all(outlook.predictand != one for outlook in self.outlooks)]


def _place_of(outlook: Outlook) -> str:
    """An area's forecast is never given as its town's."""
    site = outlook.site
    return f"{outlook.name}’s area" if site.stand_in and not site.station else outlook.name


def parts_for(issues: Sequence[Issue], named: Sequence[Place] = ()) -> list[Part]:
    """For these places, or else for the home's. A predictand whose model covers none of them is left out."""
    configured = issues[0].home.places
    stored = queries.places(issues[0].home.database)
    own_series = sites.stations_of([issue.model for issue in issues], stored)
    if not configured and own_series is None and all(place.name != DEFAULT_PLACE.name for place in stored):
        configured = stored  # the home has only been run for sites that were named

    def shown(issue: Issue) -> list[Site]:
        if named:
            return sites.covered(issue.model, named)
        if issue.model.domain.lists_its_series or not (configured or own_series is not None):
            return sites.choose(issue.model, (), configured)
        return sites.with_users_areas(issue.model, sites.covered(issue.model, configured or own_series or ()))

    parts = [Part(issue, found) for issue in issues if (found := shown(issue))]
    return parts or [Part(issues[0], sites.choose(issues[0].model, named, ()))]


class Bulletin:
    """`issues` are the month's current revisions, and `named` the places to report if not the home's.

    `news` are the events to tell of. By default they are those by which the revisions came to stand.
    `degree_days` names those to give for each town.
    """

    def __init__(
        self,
        issues: Sequence[Issue],
        named: Sequence[Place] = (),
        units: str | None = None,
        *,
        news: Sequence[Event] | None = None,
        degree_days: Sequence[str] = (),
    ) -> None:
        self.parts = parts_for(issues, named)
        self._named = named
        self.home = issues[0].home
        self.revision = issues[0].revision
        self._revisions = [issue.revision for issue in issues]
        self.units = units or self.home.settings.units
        if news is None:
            news = events.behind(events.of_month(self.home.database, self.revision.month), self._revisions)
        self.news = news
        self.degree_days = list(filter(None, map(self.home.settings.degree_days, degree_days)))

    @cached_property
    def entries(self) -> list[Entry]:
        """In the order given, or alphabetical if there are many."""
        found: dict[str, Entry] = {}
        for outlook in (outlook for part in self.parts for outlook in part.outlooks):
            new = Entry(outlook.name, f"site-{zlib.crc32(name_key(outlook.site.name).encode()):08x}", [])
            found.setdefault(name_key(outlook.site.name), new).outlooks.append(outlook)
        entries = list(found.values())
        return (
            entries
            if len(entries) <= MOST_SITES_IN_FULL
            else sorted(entries, key=lambda one: search_key(one.name))
        )

    @cached_property
    def _outlooks(self) -> list[Outlook]:
        """Those with an opportunity come first, and of those the ones that have it in the headline."""
        outlooks = (outlook for entry in self.entries for outlook in entry.outlooks)
        return sorted(outlooks, key=lambda one: (not one.headline.forecast.opportunity, not one.flagged))

    @property
    def has_opportunity(self) -> bool:
        return bool(self._outlooks[0].flagged)

    @property
    def title(self) -> str:
        label = "Withdrawn: " if self.revision.state == "withdrawn" else notices.label(self.news)
        sample = "Sample: " if self.home.is_sample else ""
        return f"{sample}{label}{self.home.settings.issuer.name} outlook for {self._subject}"

    @property
    def _subject(self) -> str:
        """An opportunity is named with its own direction and period, which may not be the headline's."""
        title = self.parts[0].period
        first = self._outlooks[0]
        if not first.flagged:
            return title
        forecast = first.featured.forecast
        when = "" if forecast.period.name == title else f" in {forecast.period.time_of_year}"
        others = len({name_key(one.site.name) for one in self._outlooks if one.flagged}) - 1
        more = (
            f", and {others:,} more place{'s' if others > 1 else ''} with {statements.MARK}" if others else ""
        )
        return f"{title}: {statements.MARK} {_place_of(first)} {wording.call(forecast)}{when}{more}"

    @property
    def _summary(self) -> str:
        """For the archive and the feed: the statements of the place that the title names, or the first."""
        first = self._outlooks[0]
        sentences = [
            f"{one.title}, {one.featured.forecast.period.short_name}: "
            f"{statements.of(one.featured.forecast, self.units).in_brief}."
            for one in self._outlooks
            if one.name == first.name
        ]
        others = len(self.entries) - 1
        more = f" And {others:,} more site{'s' if others > 1 else ''}." if others else ""
        return f"{first.name}. {' '.join(sentences)}{more}"

    @property
    def _highlights(self) -> dict[str, str]:
        """The places that have an opportunity in the headline, by its direction."""
        places: dict[str, list[str]] = {}
        for outlook in self._outlooks:
            if (forecast := outlook.headline.forecast).opportunity:
                what = (
                    ""
                    if forecast.predictand in (TEMPERATURE, RAINFALL)
                    else f" ({forecast.predictand.title.lower()})"
                )
                places.setdefault(wording.call(forecast).capitalize() + what, []).append(_place_of(outlook))
        most = MOST_NAMED_IN_THE_SUMMARY
        return {
            call: listed([*names[:most], *([f"{len(names) - most:,} more"] if names[most:] else [])])
            for call, names in places.items()
        }

    @cached_property
    def _triggers(self) -> list[trigger_accounts.Account]:
        """A bulletin for some of the sites has only theirs."""
        named = {name_key(place.name) for place in self._named} | {
            place.country for place in self._named if place.country
        }
        return [
            account
            for account in (
                [] if self.revision.trial else trigger_accounts.accounts(self.home, self.revision.month)
            )
            if not named or named & {name_key(site := account.state.rule.site), named_place(site).country}
        ]

    @cached_property
    def _context(self) -> dict[str, Any]:
        revision = self.revision
        cards = [part.card for part in self.parts]
        products = [*revision.products.split("; "), *(name for card in cards for name in card.sst.products)]
        terms = [credit(list(dict.fromkeys(products))), *dict.fromkeys(card.observed.terms for card in cards)]
        if any(outlook.site.station for part in self.parts for outlook in part.outlooks):
            terms.append(stations.CREDIT)
        url = self.home.settings.archive_url if revision.is_published else None
        is_short = len(self.entries) <= MOST_SITES_IN_FULL
        foremost = list(dict.fromkeys(outlook.name for outlook in self._outlooks))[:MOST_SITES_IN_A_MESSAGE]
        stored = queries.of_month(self.home.database, revision.month, predictand=None)
        shown = {name_key(outlook.site.name) for outlook in self._outlooks}
        return {
            "title": self.title,
            "issuer": self.home.settings.issuer,
            "note": self.home.settings.issuer.notes.get(str(revision.month)),
            "revision": revision,
            "parts": self.parts,
            "predictands": [PREDICTANDS[one.predictand] for one in self._revisions],
            "entries": self.entries,
            "is_short": is_short,
            "in_a_message": [entry for entry in self.entries if entry.name in foremost],
            "outlooks": self._outlooks,
            "charted": [one for entry in self.entries for one in entry.outlooks]
            if is_short
            else self._outlooks[:MOST_CHARTED_OF_MANY],
            "highlights": self._highlights,
            "triggers": self._triggers[:MOST_TRIGGERS],
            "more_triggers": Counter(account.verdict.lower() for account in self._triggers[MOST_TRIGGERS:]),
            "changes": notices.told(self.news, stored),
            "uncovered": [
                one.name for one in self._named or self.home.places if name_key(one.name) not in shown
            ],
            "notices": notices.about(
                [part.issue.revision for part in self.parts], is_sample=self.home.is_sample
            ),
            "units": self.units,
            "degree_days": self.degree_days,
            "degrees": Amounts.of(TEMPERATURE, self.units),
            "nino34": anomalies.nino34(self.parts[0].issue.sst_from_normal),
            "terms": " ".join([*terms, JMA_CREDIT] if revision.fallback else terms),
            "link": url and f"{url.rstrip('/')}/{revision.bulletin}",
        }

    def html(self, attach: Callable[[bytes], str] | None = None, *, for_print: bool = False) -> str:
        """A page that holds its pictures. For an email, `attach` takes each picture and gives its URL."""
        shading = ocean.anomaly_shading(self.parts[0].issue.sst_from_normal, self._context["degrees"])
        return pages.render(
            "bulletin.html",
            **self._context,
            is_mail=attach is not None,
            for_print=for_print,
            source_of=attach or pages.inline,
            summary=self._summary,
            subject=self._subject,
            stamp=stored_pages.stamp(self.home, self.revision.month),
            edition=stored_pages.edition_label(self._revisions),
            withdrawn=stored_pages.withdrawn_label(self._revisions),
            logo=logos.logo(self.home),
            sst_map=(maps.sst_anomaly(shading), shading),
        )

    def pdf(self) -> bytes:
        if len(self.entries) > MOST_SITES_IN_A_PDF:
            raise InputError(
                f"A PDF holds up to {MOST_SITES_IN_A_PDF:,} sites, and this has {len(self.entries):,}.",
                "Name fewer sites, or write it as HTML.",
            )
        return pdf.of_page(self.html(for_print=True))

    def text(self, *, brief: bool = False) -> str:
        return pages.render("bulletin.txt", **self._context, brief=brief)

    def figures_as_csv(self) -> bytes:
        rows = {
            (row.predictand, *key): row
            for part in self.parts
            for key, row in outlooks.rows_at(part.issue, part.sites).items()
        }
        in_order = (
            rows[outlook.predictand.name, outlook.site.name, horizon]
            for entry in self.entries
            for outlook in entry.outlooks
            for horizon in outlook.periods
        )
        at_stations = [row for row in rows.values() if row.station and row.predictand == TEMPERATURE.name]
        derived = (degree_day_rows.of(row, wanted) for wanted in self.degree_days for row in at_stations)
        return "".join(tables.as_csv(tables.for_readers(chain(in_order, derived)), for_excel=True)).encode()
