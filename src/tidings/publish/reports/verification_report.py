"""The verification report of a hindcast."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tidings import files
from tidings.concepts.months import Month
from tidings.concepts.predictands import Predictand
from tidings.concepts.windows import Window
from tidings.errors import InputError
from tidings.geography.domains import Domain
from tidings.ingest.records import Observed, SstRecord
from tidings.publish import pages
from tidings.publish.drawing import charts, legends, maps
from tidings.publish.exports.tables import Table, as_csv
from tidings.publish.reports import scorecard
from tidings.publish.words import wording
from tidings.skill import seasonal
from tidings.skill.intervals import Estimate
from tidings.skill.seasonal import Cases, select

TROPICS_DEGREES = 24
FEWEST_MAPPED, MOST_LISTED = 5, 100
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
            rows.append(
                {
                    "name": name,
                    **counts,
                    **scores,
                    **{f"trend_{key}": baseline[key] for key in ("rpss", "hss")},
                }
            )
    return rows


def _breakdowns(
    by_lead: dict[int, Cases], lead: int, window: Window, sites: Sequence[str]
) -> dict[str, Breakdown]:
    """By the word that follows 'By'. All but the first are for the headline lead."""
    cases = by_lead[lead]
    centre, age = (cases["sst_month"] + lead) % 12, (cases["sst_month"] - cases["refit"]) // 60
    groups = {
        "lead": {f"Lead {one}": own for one, own in by_lead.items()},
        window.noun: {window.time_of_year(Month(one)): select(cases, centre == one) for one in range(12)},
        "years since the fit": {
            f"{5 * one} to {5 * one + 5}": select(cases, age == one) for one in np.unique(age)
        },
    }
    if np.isfinite(cases["site_lat"]).all():
        tropical = abs(cases["site_lat"]) < TROPICS_DEGREES
        groups["zone"] = {"Tropics": select(cases, tropical), "Extratropics": select(cases, ~tropical)}
    if len(sites) <= MOST_LISTED:
        groups["site"] = {site: select(cases, cases["position"] == at) for at, site in enumerate(sites)}
    return {name: _breakdown(own) for name, own in groups.items()}


def _gain_maps(by_lead: dict[int, Cases], lead: int, window: Window, domain: Domain) -> dict[str, Any]:
    """Each picture with its key, by title."""
    if np.isfinite(domain.lat).sum() < FEWEST_MAPPED:
        return {}
    groups = {f"Lead {one}, all year": own for one, own in by_lead.items()}
    centre, drawn = (by_lead[lead]["sst_month"] + lead) % 12, {}
    for one in np.intersect1d(_QUARTERS, centre):
        groups[f"Lead {lead}, {window.time_of_year(Month(one))}"] = select(by_lead[lead], centre == one)
    for title, cases in groups.items():
        errors, baseline = (
            np.bincount(cases["position"], term, len(domain)) for term in seasonal.crps_terms(cases)
        )
        gain = 1 - errors / np.where(baseline > 0, baseline, np.nan)
        shading = legends.diverging(gain, GAIN_STEPS, "PuOr", less="Loss", more="Gain", neutral="Neither")
        drawn[title] = maps.area(domain, shading), shading
    return drawn


def _write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    def cell(value: Any) -> Any:
        return (round(float(value), 5) if np.isfinite(value) else None) if isinstance(value, float) else value

    table = Table(columns, ([cell(value) for value in row] for row in rows))
    files.write(path, "".join(as_csv(table, for_excel=True)))


def _events(cases: Cases, predictand: Predictand, folder: Path) -> list[dict[str, Any]]:
    """Reliability and ROC for the side of the baseline and for each tercile, as pictures and as CSV."""
    names = (wording.above_baseline(predictand), *wording.terciles(predictand))
    rivals = seasonal.references(cases)
    forecasts = {"Tidings": cases} | {name: rivals[name] for name in _PLOTTED_REFERENCES}
    if predictand.has_trend:
        forecasts["Trend"] = rivals["Trend"]
    events = {
        name: [seasonal.above_baseline(own), *seasonal.tercile_events(own)] for name, own in forecasts.items()
    }
    sections, bin_rows, area_rows = [], [], []
    for at, name in enumerate(names):
        bins = seasonal.reliability(cases, events["Tidings"][at])
        rocs = {forecast: seasonal.roc(cases, own[at]) for forecast, own in events.items()}
        areas = {forecast: area for forecast, (_, _, area) in rocs.items()}
        curves = charts.roc({forecast: roc[:2] for forecast, roc in rocs.items()})
        sections.append(
            {"name": name, "reliability": charts.reliability(bins, name), "roc": curves, "areas": areas}
        )
        bin_rows += [(name, one.x, *one.y, one.size) for one in bins]
        area_rows += [(name, forecast, *area, len(cases["sd"])) for forecast, area in areas.items()]
    _write_table(
        folder / "reliability.csv", ("event", "chance", "frequency", "low", "high", "count"), bin_rows
    )
    _write_table(folder / "roc.csv", ("event", "forecast", "area", "low", "high", "count"), area_rows)
    return sections


def write(
    every: Cases, recipe: str, window: Window, sst: SstRecord, observed: Observed, folder: Path
) -> Path:
    """The headline lead in full, then the other leads beside it. Each table is also written as CSV."""
    if not len(every["sd"]):
        raise InputError("No season of the hindcast has been observed, so there is nothing to report.")
    by_lead = {int(lead): select(every, every["lead"] == lead) for lead in np.unique(every["lead"])}
    lead, predictand = window.nearest_lead(by_lead), observed.predictand
    cases, tables = by_lead[lead], _breakdowns(by_lead, lead, window, observed.sites)
    card, rivals, quoted = (
        scorecard.of_cases(cases),
        seasonal.references(cases),
        seasonal.quoted_against_verified(cases),
    )
    scores = [list(row.values())[1:] for row in scorecard.as_rows({"hindcast": card})]
    _write_table(folder / "scores.csv", scorecard.COLUMNS[1:], scores)
    _write_table(
        folder / "flags.csv",
        ("quoted", "verified", "low", "high", "count"),
        [(one.x, *one.y, one.size) for one in quoted],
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
    ranked = {"Tidings": cases} | {name: rivals[name] for name in _PLOTTED_REFERENCES}
    accuracy = charts.accuracy(
        {name: seasonal.accuracy_by_confidence(own) for name, own in ranked.items()},
        {f"Always {predictand.sides[1]}": card.flags["always_warm"].value},
        baseline=predictand.baseline,
    )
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
        window=window,
        quoted=quoted,
        tables=tables,
        is_weighted=np.ptp(cases["weight"]) > 0,
        gain_maps=_gain_maps(by_lead, lead, window, observed.domain),
        events=_events(cases, predictand, folder),
        accuracy=accuracy,
        source_of=pages.inline,
    )
    files.write(folder / "index.html", page)
    return folder / "index.html"
