"""The track record of the named sites, scored as a hindcast is."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tidings.concepts.months import Month
from tidings.concepts.predictands import PREDICTANDS
from tidings.forecast import values
from tidings.skill import seasonal
from tidings.skill.intervals import Estimate
from tidings.store.database import queries
from tidings.store.database.connection import Database

COLUMNS = ("kind", "forecast", "score", "value", "low", "high", "count")
_NUMBERS = ("departure", "sd", "opportunity", "observed", "trend", "trend_sd", "normal_sd", "normal_value")


class Scorecard(NamedTuple):
    forecasts: int
    flagged: int
    years: int
    span: tuple[Month, Month]
    skill: dict[str, dict[str, Estimate]]
    flags: dict[str, Estimate]
    calibration: dict[str, Estimate]
    reliability: list[seasonal.Bin]


def of_cases(cases: seasonal.Cases) -> Scorecard:
    rivals = {"Tidings": cases} | seasonal.references(cases)
    return Scorecard(
        forecasts=len(cases["sd"]),
        flagged=int(cases["opportunity"].sum()),
        years=seasonal.years_spanned(cases),
        span=(Month(cases["sst_month"].min()), Month(cases["sst_month"].max())),
        skill={name: seasonal.skill_scores(forecasts) for name, forecasts in rivals.items()},
        flags=seasonal.flag_scores(cases),
        calibration=seasonal.calibration_scores(cases),
        reliability=seasonal.reliability(cases),
    )


def cases_by_kind(database: Database, scored: queries.Filter) -> dict[str, seasonal.Cases]:
    """Live apart from backfill; every site weighs the same."""
    month_of = cache(Month.parse)
    numbers_of_sites = dict[str, int]()
    numbers = (
        (kind == "live", numbers_of_sites.setdefault(site, len(numbers_of_sites)), month_of(month), *rest)
        for kind, site, month, *rest in queries.columns(
            database, scored, ("kind", "site", "sst_month", "window", "lead", *_NUMBERS)
        )
    )
    table = np.fromiter(numbers, (float, 5 + len(_NUMBERS))).T
    live, *labels = table[:5].astype(int)
    cases = values.transformed(dict(zip(_NUMBERS, table[5:], strict=True)), PREDICTANDS[scored.predictand])
    cases |= dict(zip(("site", "sst_month", "window", "lead"), labels, strict=True))
    cases["weight"] = np.ones(len(live))
    cases["site"] = np.array(list(numbers_of_sites), object)[cases["site"]]
    members = {"live": live > 0, "backfill": live == 0}
    return {kind: seasonal.select(cases, is_member) for kind, is_member in members.items() if is_member.any()}


def by_kind(database: Database, where: queries.Filter) -> dict[str, Scorecard]:
    return of_kinds(cases_by_kind(database, queries.track_record(database, where)))


def of_kinds(scored: dict[str, seasonal.Cases]) -> dict[str, Scorecard]:
    return {kind: of_cases(_each_once(cases)) for kind, cases in scored.items()}


class SiteRecord(NamedTuple):
    """How many of a site's forecasts had the right direction, were above the baseline, and were in range."""

    site: str
    forecasts: int
    right: int
    above: int
    inside: int
    flags: int
    flags_right: int


def by_site(cases: seasonal.Cases) -> list[SiteRecord]:
    names, site = np.unique(cases["site"], return_inverse=True)
    right = seasonal.was_right(cases)
    flagged = cases["opportunity"] > 0
    happened = (right, seasonal.was_warm(cases), seasonal.was_in_range(cases), flagged, flagged & right)
    counts = np.array([np.bincount(site, event) for event in (cases["weight"], *happened)], int).T.tolist()
    return [SiteRecord(name, *numbers) for name, numbers in zip(names, counts, strict=True)]


def _each_once(cases: seasonal.Cases) -> seasonal.Cases:
    """Sites that share an area or a station have one and the same forecast."""
    numbers = ("sst_month", "window", "lead", "departure", "sd", "observed")
    table = np.column_stack([cases[name] for name in numbers])
    return seasonal.select(cases, np.sort(np.unique(table, return_index=True, axis=0)[1]))


def as_rows(cards: dict[str, Scorecard]) -> list[dict[str, Any]]:
    rows = []
    for kind, card in cards.items():
        counts = {
            "flagged_hit_rate": card.flagged,
            "always_warm_when_flagged": card.flagged,
            "unflagged_hit_rate": card.forecasts - card.flagged,
        }
        by_forecast = card.skill | {"Tidings": card.skill["Tidings"] | card.flags | card.calibration}
        for forecast, scores in by_forecast.items():
            for name, score in scores.items():
                figures = [number if np.isfinite(number) else None for number in score]
                rows.append((kind, forecast, name, *figures, counts.get(name, card.forecasts)))
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]
