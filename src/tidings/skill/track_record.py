"""How often forecasts for one place had the right side of the trend."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tidings.forecast.model import Model
from tidings.months import Month
from tidings.skill.intervals import Estimate, wilson

FEWEST_TO_JUDGE = 8


class Tally(NamedTuple):
    """Overlapping seasons share their weather, so the interval rests on the `independent` count."""

    hits: int
    total: int
    independent: int

    @property
    def rate(self) -> Estimate | None:
        """None while there are too few to judge."""
        return (
            wilson(self.hits, self.total, self.independent) if self.independent >= FEWEST_TO_JUDGE else None
        )


class HeldOut(NamedTuple):
    """A model's record for a site and lead, from SST within a month of this time of year."""

    flagged: Tally
    every: Tally
    skilled: bool
    threshold: float


def held_out(model: Model, site: int, lead: int, month: Month) -> HeldOut:
    position = model.leads.index(lead)
    names = (
        "record_flag_hits",
        "record_flags",
        "record_flag_years",
        "record_hits",
        "record_cases",
        "skilled",
    )
    *flagged, hits, cases, skilled = (
        int(model.statistics.variables[name].values[month % 12, site, position]) for name in names
    )
    threshold = float(model.statistics.variables["threshold"].values[position])
    return HeldOut(Tally(*flagged), Tally(hits, cases, cases // 3), bool(skilled), threshold)


def was_right(row: Any) -> bool:
    return bool((row.ocean > 0) == (row.observed > row.trend))


def tally(rows: Sequence[Any]) -> Tally:
    """Of verified forecasts. Those for the same calendar quarter count as one independent case."""
    quarters = {(row.centre[:4], (int(row.centre[5:]) - 1) // 3) for row in rows}
    return Tally(sum(map(was_right, rows)), len(rows), len(quarters))


def running_record(rows: Sequence[Any]) -> dict[str, tuple[Tally, Tally]]:
    """For each kind that has verified forecasts: the flagged ones, and the unflagged."""
    by_kind = {kind: [row for row in rows if row.kind == kind] for kind in ("live", "backfill")}
    return {
        kind: (
            tally([row for row in own if row.opportunity]),
            tally([row for row in own if not row.opportunity]),
        )
        for kind, own in by_kind.items()
        if own
    }
