"""The bulletin: one month, for some sites, as a page or as the parts of a message."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from tidings.forecast import anomalies, sites
from tidings.forecast.sites import Site
from tidings.geography.places import Place
from tidings.ingest.products import JMA_CREDIT, credit
from tidings.months import Month
from tidings.publish import maps, outlooks, overview, pages, wording
from tidings.publish.issue import Issue
from tidings.publish.outlooks import Explanation
from tidings.store.corrections import Replacement
from tidings.store.standing import Revision

# A relevance map is 30 kB, and a reader with more sites than this is looking things up.
MOST_MAPS = 12


class Part:
    """What a bulletin says of one predictand."""

    def __init__(self, issue: Issue, shown: Sequence[Site]) -> None:
        self.issue, self.sites = issue, shown
        self.revision, self.card, self.headline = issue.revision, issue.model.card, issue.horizon()
        self.period = issue.period(self.headline)
        self.outlooks = outlooks.of_sites(issue, shown)

    @cached_property
    def explanations(self) -> dict[str, Explanation]:
        mapped = sorted(self.outlooks, key=lambda outlook: not outlook.flagged)[:MOST_MAPS]
        return {
            one.site.name: outlooks.explanation(self.issue, one.site, one.explained.horizon) for one in mapped
        }

    @cached_property
    def shares(self) -> dict[str, float] | None:
        return overview.shares(self.issue, self.headline) if self.card.gridded else None

    @cached_property
    def map(self) -> bytes:
        return overview.draw(self.issue, "outlook", self.headline, self.sites)

    @property
    def age(self) -> str:
        issued_at = self.revision.issued_at
        return wording.age(max(Month.of(issued_at.year, issued_at.month) - self.card.last_month, 0))


def parts_for(issues: Sequence[Issue], named: Sequence[Place] = ()) -> list[Part]:
    """For these places, or else for the home's. A predictand whose model covers none of them is left out."""
    configured = issues[0].home.settings.places

    def shown(issue: Issue) -> list[Site]:
        if named or (configured and issue.model.card.gridded):
            return sites.covered(issue.model, named or configured)
        return sites.choose(issue.model, (), configured)

    parts = [Part(issue, found) for issue in issues if (found := shown(issue))]
    return parts or [Part(issues[0], sites.choose(issues[0].model, named, ()))]


class Bulletin:
    def __init__(
        self,
        parts: Sequence[Part],
        units: str | None = None,
        *,
        replaces: Sequence[Replacement] = (),
        withdrawn: Sequence[Revision] = (),
    ) -> None:
        self.parts, self.replaces, self.withdrawn = parts, replaces, withdrawn
        first = parts[0].issue
        self.home, self.revision = first.home, first.revision
        self.degrees = wording.Degrees(units or self.home.settings.units)
        self.anomaly = anomalies.from_normal(first.model.statistics, first.sst, self.revision.month)

    @property
    def has_opportunity(self) -> bool:
        return any(outlook.flagged for part in self.parts for outlook in part.outlooks)

    @property
    def title(self) -> str:
        """An opportunity is named with its own direction and period, which may not be the headline's."""
        title = f"Tidings outlook for {self.parts[0].period}"
        if any(replaced.is_correction for replaced in self.replaces):
            title = f"Correction: {title}"
        if self.home.is_sample:
            title = f"Sample: {title}"
        flagged = [outlook for part in self.parts for outlook in part.outlooks if outlook.flagged]
        if len(names := {outlook.site.name for outlook in flagged}) != 1:
            return f"{title}: opportunities at {len(names)} sites" if names else title
        forecast = flagged[0].explained.forecast
        claim = f"{wording.side(forecast)} than the trend in {forecast.time_of_year}"
        return f"{title}: an opportunity at {forecast.site}, {claim}"

    @cached_property
    def _context(self) -> dict[str, Any]:
        revision, cards = self.revision, [part.card for part in self.parts]
        products = dict.fromkeys(
            [*revision.products.split("; "), *(name for card in cards for name in card.sst.products)]
        )
        terms = [credit(list(products)), *dict.fromkeys(card.observed.terms for card in cards)]
        url = self.home.settings.archive_url if revision.is_published else None
        return {
            "title": self.title,
            "revision": revision,
            "parts": self.parts,
            "replaces": self.replaces,
            "withdrawn": self.withdrawn,
            "sample": self.home.is_sample,
            "degrees": self.degrees,
            "nino34": anomalies.nino34(self.anomaly),
            "terms": " ".join([*terms, JMA_CREDIT] if revision.fallback else terms),
            "link": url and f"{url.rstrip('/')}/{revision.bulletin}",
        }

    def html(self, source_of: Callable[[bytes], str] = pages.inline) -> str:
        """`source_of` gives the URL of a picture."""
        sst_map = maps.sst_anomaly(
            self.anomaly * self.degrees.factor, self.degrees.units, self.parts[0].card.normal
        )
        return pages.render("bulletin.html", **self._context, source_of=source_of, sst_map=sst_map)

    def text(self, *, brief: bool = False) -> str:
        return pages.render("bulletin.txt", **self._context, brief=brief)
