"""Each site's track record as a table: in its model's held-out years, and as verified since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from tidings.concepts.windows import Horizon, Window
from tidings.forecast.sites import Site
from tidings.publish.exports.tables import Table
from tidings.publish.issue import Issue, delay_of
from tidings.skill import track_record
from tidings.skill.track_record import Tally
from tidings.store.database import queries

COIN = 0.5
COLUMNS = (
    "site", "predictand", "window", "record", "lead", "period", "years",
    "right", "forecasts", "hit_rate", "low", "high",
    "flags_right", "flags", "flag_hit_rate", "flag_low", "flag_high",
    "coin_hit_rate", "expected_flag_hit_rate", "skilled", "model",
)  # fmt: skip
ABOUT = {
    "record": (
        "held out: years left out of the model's fit. live, backfill: stored forecasts, since verified."
    ),
    "right, forecasts, hit_rate": "How many forecasts had the right side of the baseline, of how many.",
    "low, high": "The hit rate's 90% interval. Empty if there are too few forecasts to judge.",
    "flags_right to flag_high": "The same for the opportunities alone.",
    "lead": "Months from the SST month to the middle of the period. Empty for all the leads together.",
    "coin_hit_rate": "The hit rate to compare with: that of a coin.",
    "expected_flag_hit_rate": (
        "What a bulletin quotes: the site's own rate, shrunk towards that of all sites."
    ),
}


def table(found: Sequence[tuple[Issue, Sequence[Site]]], window: Window) -> Table:
    return Table(COLUMNS, [row for issue, sites in found for row in _rows(issue, sites, window)])


def in_brief(whole: Table) -> Table:
    """The columns that fit a terminal."""

    def rate(hits: int, total: int, value: float, low: float | None, high: float) -> str:
        judged = "too few to judge" if low is None else f"{value:.0%}; {low:.0%} to {high:.0%}"
        return f"{hits} of {total} ({judged})" if total else "none"

    rows = [(row[0], *row[3:7], rate(*row[7:12]), rate(*row[12:17]), f"{COIN:.0%}") for row in whole.rows]
    titles = ("site", "record", "lead", "period", "years", "right (90% interval)", "flags right", "a coin")
    return Table(titles, rows)


def _numbers(tally: Tally) -> list[Any]:
    value = round(tally.hits / tally.total, 4) if tally.total else None
    interval = [round(end, 4) for end in tally.rate[1:]] if tally.rate else [None, None]
    return [tally.hits, tally.total, value, *interval]


def _rows(issue: Issue, sites: Sequence[Site], window: Window) -> Iterator[list[Any]]:
    model, revision, database = issue.model, issue.revision, issue.home.database
    card, forecasts, verified = model.card, issue.forecasts(sites), defaultdict(list)
    model.require(window)
    own = queries.Filter(
        [site.name for site in sites],
        model=revision.model if revision.trial else None,
        predictand=revision.predictand,
        window=window.months,
    )
    for one in queries.forecasts(database, queries.track_record(database, own)):
        for lead in (one.lead, None):
            verified[one.site, one.kind, lead].append(one)
    for site in sites:
        start = [site.name, card.predictand, window.months]
        for lead in model.leads(window):
            forecast = forecasts[site.name, horizon := Horizon(window, lead)]
            if forecast.dry_season:
                continue
            record = track_record.held_out(model, site.position, horizon, revision.month, delay_of(forecast))
            years = f"{card.trained_from[:4]}–{card.trained_until[:4]}"
            counts = [*_numbers(record.every), *_numbers(record.flagged), COIN]
            quoted = round(record.quoted.value, 4) if record.skilled else None
            yield [
                *start,
                "held out",
                lead,
                forecast.time_of_year,
                years,
                *counts,
                quoted,
                record.skilled,
                card.id,
            ]
        for kind in ("live", "backfill"):
            for chosen in (*window.leads, None):
                if rows := verified.get((site.name, kind, chosen)):
                    flagged = track_record.tally([one for one in rows if one.opportunity])
                    counts = [*_numbers(track_record.tally(rows)), *_numbers(flagged), COIN]
                    years = f"{rows[0].sst_month[:4]}–{rows[-1].sst_month[:4]}"
                    names = "; ".join(dict.fromkeys(one.model for one in rows))
                    yield [*start, kind, chosen, "all year", years, *counts, None, None, names]
