"""The bulletin: one month, for some sites, as a page or as the parts of a message."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from tidings.forecast import anomalies
from tidings.forecast.sites import Site
from tidings.ingest.products import JMA_CREDIT, credit
from tidings.months import Month
from tidings.publish import maps, pages, wording
from tidings.publish.outlooks import Explanation, Issue
from tidings.store.corrections import Replacement

# A relevance map is 30 kB, and a reader with more sites than this is looking things up.
MOST_MAPS = 12


class Bulletin:
    def __init__(
        self,
        issue: Issue,
        sites: Sequence[Site],
        units: str | None = None,
        *,
        replaces: Replacement | None = None,
    ) -> None:
        self.issue, self.sites, self.replaces = issue, sites, replaces
        self.degrees = wording.Degrees(units or issue.home.settings.units)
        self.outlooks = issue.outlooks(sites)
        self.anomaly = anomalies.from_normal(
            issue.model.statistics, issue.grid["sst"].values, issue.revision.month
        )

    @property
    def has_opportunity(self) -> bool:
        return any(outlook.flagged for outlook in self.outlooks)

    @property
    def title(self) -> str:
        """An opportunity is named with its own direction and season, which may not be the headline's."""
        season = self.issue.revision.month.plus(self.issue.lead()).season
        title = f"Tidings outlook for {season}"
        if self.replaces and self.replaces.is_correction:
            title = f"Correction: {title}"
        if self.issue.home.is_sample:
            title = f"Sample: {title}"
        flagged = [outlook for outlook in self.outlooks if outlook.flagged]
        if len(flagged) != 1:
            return title + f": opportunities at {len(flagged)} sites" * bool(flagged)
        row = flagged[0].explained.row
        when = Month.parse(row.centre).season_name
        return (
            f"{title}: an opportunity at {flagged[0].site.name}, {wording.side(row)} than the trend in {when}"
        )

    @cached_property
    def explanations(self) -> dict[str, Explanation]:
        mapped = sorted(self.outlooks, key=lambda outlook: not outlook.flagged)[:MOST_MAPS]
        return {one.site.name: self.issue.explanation(one.site, one.explained.row.lead) for one in mapped}

    @cached_property
    def _context(self) -> dict[str, Any]:
        issue, revision = self.issue, self.issue.revision
        card = issue.model.card
        sst_terms = credit(list(dict.fromkeys([*revision.products.split("; "), *card.sst.products])))
        return {
            "replaces": self.replaces,
            "title": self.title,
            "revision": revision,
            "card": card,
            "sample": issue.home.is_sample,
            "age": wording.age(
                max(Month.of(revision.issued_at.year, revision.issued_at.month) - card.last_month, 0)
            ),
            "degrees": self.degrees,
            "outlooks": self.outlooks,
            "season": revision.month.plus(issue.lead()).season,
            "nino34": anomalies.nino34(self.anomaly),
            "world": issue.world_summary(issue.lead()) if card.gridded else None,
            "sst_terms": f"{sst_terms} {JMA_CREDIT}" if revision.fallback else sst_terms,
            "link": revision.is_published
            and (url := issue.home.settings.archive_url)
            and f"{url.rstrip('/')}/{revision.bulletin}",
        }

    def html(self, source_of: Callable[[bytes], str] = pages.inline) -> str:
        """`source_of` gives the URL of a picture."""
        issue, card = self.issue, self.issue.model.card
        return pages.render(
            "bulletin.html",
            **self._context,
            source_of=source_of,
            explanations=self.explanations,
            sst_map=maps.sst_anomaly(self.anomaly * self.degrees.factor, self.degrees.units, card.normal),
            world_map=issue.world_map("outlook", issue.lead(), self.sites) if card.gridded else None,
        )

    def text(self, *, brief: bool = False) -> str:
        return pages.render("bulletin.txt", **self._context, brief=brief)
