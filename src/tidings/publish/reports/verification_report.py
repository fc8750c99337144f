"""The verification report of a hindcast."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tidings import files
from tidings.concepts.months import Month
from tidings.concepts.periods import MONTH, Period, Window
from tidings.concepts.predictands import Predictand
from tidings.errors import InputError
from tidings.geography.domains import Domain
from tidings.ingest.records import Observed, SstRecord
from tidings.publish import pages
from tidings.publish.drawing import charts, legends, maps
from tidings.publish.exports.tables import Table, as_csv
from tidings.publish.reports import scorecard, season_scores
from tidings.publish.reports.guidance_scores import Comparison
from tidings.publish.words import wording
from tidings.skill import by_site, seasonal
from tidings.skill.intervals import Estimate
from tidings.skill.seasonal import Cases, select
from tidings.text import listed
from tidings.training import references
from tidings.training.hindcast import Hindcast

TROPICS_DEGREES = 24
FEWEST_MAPPED = 5
MOST_LISTED = 100
MOST_TABULATED = 400
GAIN_STEPS = (0.02, 0.05, 0.1, 0.2, 0.3)
_QUARTERS = (0, 3, 6, 9)
Breakdown = list[dict[str, Any]]
_PLOTTED_REFERENCES = ("Persistence", "Mean of the last 15 years")


def _breakdown(groups: dict[str, Cases]) -> Breakdown:
    rows = []
    for name, cases in groups.items():
        if len(cases["sd"]):
            baseline = seasonal.skill_scores(seasonal.references(cases)["Trend"])
            counts = {"forecasts": len(cases["sd"]), "flagged": int(cases["opportunity"].sum())}
            scores = seasonal.skill_scores(cases) | seasonal.flag_scores(cases)
            of_trend = {f"trend_{key}": baseline[key] for key in ("rpss", "hss")}
            rows.append({"name": name, **counts, **scores, **of_trend})
    return rows


def _by_season(cases: Cases) -> dict[Window, Cases]:
    centre = (cases["sst_month"] + cases["lead"]) % 12
    keys = 12 * cases["window"] + centre
    return {
        Period.centred(key % 12, key // 12).season: select(cases, keys == key)
        for key in np.unique(keys).tolist()
    }


def _breakdowns(
    by_lead: dict[int, Cases], lead: int, hindcast: Hindcast, sites: Sequence[str]
) -> dict[str, Breakdown]:
    """By the word that follows 'By'. All but the first are for the headline lead."""
    cases = by_lead[lead]
    by_season = {season.name: group for season, group in _by_season(cases).items()}
    groups = {
        "lead": {f"Lead {number}": group for number, group in by_lead.items()},
        "month" if hindcast.window == MONTH else "season": by_season,
    }
    if not hindcast.is_cross_validated:
        age = (cases["sst_month"] - cases["refit"]) // (5 * 12)
        groups["years since the fit"] = {
            f"{5 * step} to {5 * step + 5}": select(cases, age == step) for step in np.unique(age)
        }
    if np.isfinite(cases["site_lat"]).all():
        tropical = abs(cases["site_lat"]) < TROPICS_DEGREES
        groups["zone"] = {"Tropics": select(cases, tropical), "Extratropics": select(cases, ~tropical)}
    if len(sites) <= MOST_LISTED:
        groups["site"] = {site: select(cases, cases["position"] == at) for at, site in enumerate(sites)}
    return {name: _breakdown(by_name) for name, by_name in groups.items()}


def _mapped_seasons(cases: Cases, window: Window, domain: Domain) -> dict[Window, Cases]:
    """Every named season, or four of the running ones."""
    if np.isfinite(domain.lat).sum() < FEWEST_MAPPED and not domain.is_region.any():
        return {}
    return {
        season: group
        for season, group in _by_season(cases).items()
        if window.is_named or season.centres[0] in _QUARTERS
    }


def _gain_maps(by_lead: dict[int, Cases], lead: int, window: Window, domain: Domain) -> dict[str, Any]:
    """Each picture with its key, by title."""
    seasons = _mapped_seasons(by_lead[lead], window, domain)
    groups = {f"Lead {lead}, {season.name}": cases for season, cases in seasons.items()}
    if seasons and not window.is_named:
        groups = {f"Lead {number}, all year": cases for number, cases in by_lead.items()} | groups
    drawn = {}
    for title, cases in groups.items():
        errors, baseline = (
            np.bincount(cases["position"], term, len(domain)) for term in seasonal.crps_terms(cases)
        )
        gain = 1 - errors / np.where(baseline > 0, baseline, np.nan)
        shading = legends.diverging(gain, GAIN_STEPS, "PuOr", less="Loss", more="Gain", neutral="Neither")
        drawn[title] = maps.area(domain, shading), shading
    return drawn


def _by_site_and_season(cases: Cases, window: Window, observed: Observed, folder: Path) -> dict[str, Any]:
    """Each score as a table of site by season, and as maps. All are in one CSV file."""
    scores = by_site.scores(cases, has_trend=observed.predictand.has_trend)
    rows = list(season_scores.rows(scores, {site: at for at, site in enumerate(observed.sites)}))
    _write_table(folder / "by_site_and_season.csv", season_scores.COLUMNS, rows)
    cells: dict[str, dict[str, Any]] = {}
    for row in rows if len(observed.sites) <= MOST_TABULATED else ():
        cells.setdefault(row[0], {})[row[1]] = row[3], season_scores.cells(row)
    seasons = _mapped_seasons(cases, window, observed.domain)

    def drawn(season: Window, score: by_site.Score) -> tuple[bytes, legends.Shading, str]:
        of_season = season_scores.in_window(scores, season)
        picture, key = season_scores.draw(of_season, score, observed.domain)
        return picture, key, season_scores.medians(of_season, score, observed.predictand)

    return {
        "seasons": [season.name for season in _by_season(cases)],
        "cells": cells,
        "tests": season_scores.TESTS,
        "scores": [
            {
                "score": score,
                "tested": int(scores[f"{score.name}_low"].count()),
                "counts": [int((scores[f"{score.name}_verdict"] == verdict).sum()) for verdict in (1, -1)],
                "maps": {season.name: drawn(season, score) for season in seasons},
            }
            for score in by_site.SCORES
        ],
    }


def _write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    def cell(value: Any) -> Any:
        return (round(float(value), 5) if np.isfinite(value) else None) if isinstance(value, float) else value

    table = Table(columns, ([cell(value) for value in row] for row in rows))
    files.write(path, "".join(as_csv(table, for_excel=True)))


def _beside(cases: Cases, *rivals: str) -> dict[str, Cases]:
    by_name = seasonal.references(cases)
    return {"Tidings": cases} | {name: by_name[name] for name in rivals}


def _events(cases: Cases, predictand: Predictand, folder: Path) -> list[dict[str, Any]]:
    """Reliability and ROC for the side of the baseline and for each tercile, as pictures and as CSV."""
    names = (wording.above_baseline(predictand), *wording.terciles(predictand))
    forecasts = _beside(cases, *_PLOTTED_REFERENCES, *(["Trend"] if predictand.has_trend else []))
    events = {
        name: [seasonal.above_baseline(rival), *seasonal.tercile_events(rival)]
        for name, rival in forecasts.items()
    }
    sections = []
    bin_rows = []
    area_rows = []
    for at, name in enumerate(names):
        bins = seasonal.reliability(cases, events["Tidings"][at])
        rocs = {forecast: seasonal.roc(cases, its_events[at]) for forecast, its_events in events.items()}
        areas = {forecast: area for forecast, (_, _, area) in rocs.items()}
        curves = charts.roc({forecast: roc[:2] for forecast, roc in rocs.items()})
        sections.append(
            {"name": name, "reliability": charts.reliability(bins, name), "roc": curves, "areas": areas}
        )
        bin_rows += [(name, step.x, *step.y, step.size) for step in bins]
        area_rows += [(name, forecast, *area, len(cases["sd"])) for forecast, area in areas.items()]
    _write_table(
        folder / "reliability.csv", ("event", "chance", "frequency", "low", "high", "count"), bin_rows
    )
    _write_table(folder / "roc.csv", ("event", "forecast", "area", "low", "high", "count"), area_rows)
    return sections


def _comparisons(by_lead: dict[int, Cases], folder: Path) -> dict[int, Comparison]:
    """For each lead that had guidance. They are also written as CSV."""
    comparisons = {
        lead: comparison for lead, cases in by_lead.items() if (comparison := Comparison.of(cases))
    }
    if rows := [(lead, *row) for lead, comparison in comparisons.items() for row in comparison.rows()]:
        _write_table(
            folder / "predictors.csv", ("lead", "forecast", "score", *Estimate._fields, "count"), rows
        )
    return comparisons


def write(
    hindcasts: Sequence[Hindcast],
    recipe: str,
    sst: SstRecord,
    observed: Observed,
    folder: Path,
    guidance: Sequence[str] = (),
) -> Path:
    """The headline lead in full, then the other leads beside it. Each table is also written as CSV."""
    every = references.as_cases(hindcasts, observed)
    window = hindcasts[0].window
    if not len(every["sd"]):
        raise InputError("No season of the hindcast has been observed, so there is nothing to report.")
    by_lead = {int(lead): select(every, every["lead"] == lead) for lead in np.unique(every["lead"])}
    lead = window.nearest_lead(by_lead)
    predictand = observed.predictand
    cases = by_lead[lead]
    tables = _breakdowns(by_lead, lead, hindcasts[0], observed.sites)
    card = scorecard.of_cases(cases)
    quoted = seasonal.quoted_against_verified(cases)
    scores = [list(row.values())[1:] for row in scorecard.as_rows({"hindcast": card})]
    _write_table(folder / "scores.csv", scorecard.COLUMNS[1:], scores)
    _write_table(
        folder / "flags.csv",
        ("quoted", "verified", "low", "high", "count"),
        [(step.x, *step.y, step.size) for step in quoted],
    )
    for name, rows in tables.items():
        _write_table(
            folder / f"by_{name.replace(' ', '_')}.csv",
            ("group", "forecasts", "flagged", "score", *Estimate._fields),
            [
                (row["name"], row["forecasts"], row["flagged"], key, *score)
                for row in rows
                for key, score in row.items()
                if isinstance(score, Estimate)
            ],
        )
    ranked = _beside(cases, *_PLOTTED_REFERENCES)
    accuracy = charts.accuracy(
        {name: seasonal.accuracy_by_confidence(rival) for name, rival in ranked.items()},
        {f"Always {predictand.sides[1]}": card.flags["always_warm"].value},
        baseline=predictand.baseline,
    )
    comparisons = _comparisons(by_lead, folder)
    is_mapped = bool(comparisons and _mapped_seasons(every, window, observed.domain))
    mapped_lead = window.nearest_lead(comparisons) if is_mapped else None
    page = pages.render(
        "verification.html",
        recipe=recipe,
        sst=sst,
        observed=observed,
        predictand=predictand,
        first=Month(cases["sst_month"].min()),
        last=Month(cases["sst_month"].max()),
        lead=lead,
        card=card,
        periods=listed([hindcast.window.name for hindcast in hindcasts]),
        is_cross_validated=hindcasts[0].is_cross_validated,
        by_site=_by_site_and_season(cases, window, observed, folder),
        quoted=quoted,
        tables=tables,
        is_weighted=np.ptp(cases["weight"]) > 0,
        gain_maps=_gain_maps(by_lead, lead, window, observed.domain),
        events=_events(cases, predictand, folder),
        accuracy=accuracy,
        guidance=guidance,
        comparisons=comparisons,
        margin_map=mapped_lead and (mapped_lead, *comparisons[mapped_lead].draw(observed.domain)),
        source_of=pages.inline,
    )
    files.write(folder / "index.html", page)
    return folder / "index.html"
