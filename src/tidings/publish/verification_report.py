"""The verification report of a hindcast."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tidings import files
from tidings.errors import InputError
from tidings.geography import grid
from tidings.geography.domains import Domain, Grid
from tidings.ingest.records import Observed, SstRecord
from tidings.months import Month
from tidings.publish import charts, maps, pages, scorecard
from tidings.skill import seasonal
from tidings.skill.seasonal import Cases, select
from tidings.windows import Window

TROPICS_DEGREES = 24
FEWEST_MAPPED, MOST_LISTED = 30, 100
_QUARTERS = (0, 3, 6, 9)


def _breakdown(groups: dict[str, Cases]) -> list[dict[str, object]]:
    return [
        {
            "name": name,
            "forecasts": len(cases["sd"]),
            "flagged": int(cases["opportunity"].sum()),
            **{
                f"trend_{key}": score
                for key, score in seasonal.skill_scores(seasonal.references(cases)["Trend"]).items()
            },
            **seasonal.skill_scores(cases),
            **seasonal.flag_scores(cases),
        }
        for name, cases in groups.items()
        if len(cases["sd"])
    ]


def _gain_map(cases: Cases, domain: Domain) -> bytes:
    """Stations are shown in the 4° cells that hold them."""
    if isinstance(domain, Grid):
        cells = cases["position"]
    else:
        cells = grid.cells_at(cases["site_lat"], cases["site_lon"])
        domain = replace(Grid.of_cells(grid.CELL_LAT, grid.CELL_LON, (grid.STEP, grid.STEP)), is_world=True)
    errors, reference = (np.bincount(cells, term, len(domain)) for term in seasonal.gain_terms(cases))
    return maps.gain(domain, domain.to_map(1 - errors / np.where(reference > 0, reference, np.nan)))


def write(
    every: Cases, recipe: str, window: Window, sst: SstRecord, observed: Observed, folder: Path
) -> Path:
    """The headline lead in full, then the other leads beside it."""
    if not len(every["sd"]):
        raise InputError("No season of the hindcast has been observed, so there is nothing to report.")
    by_lead = {int(lead): select(every, every["lead"] == lead) for lead in np.unique(every["lead"])}
    lead = window.nearest_lead(by_lead)
    cases = by_lead[lead]
    centre, age = (cases["sst_month"] + lead) % 12, (cases["sst_month"] - cases["refit"]) // 60
    card, rivals = scorecard.of_cases(cases), seasonal.references(cases)
    ranked = {"Tidings": cases} | {
        name: rivals[name] for name in ("Persistence", "Mean of the last 15 years")
    }
    rocs = {name: seasonal.roc(forecasts) for name, forecasts in ranked.items()}
    tables = {
        "By lead": _breakdown({f"Lead {one}": own for one, own in by_lead.items()}),
        f"By {window.noun}, lead {lead}": _breakdown(
            {window.time_of_year(Month(one)): select(cases, centre == one) for one in range(12)}
        ),
        f"By years since the fit, lead {lead}": _breakdown(
            {f"{5 * one} to {5 * one + 5}": select(cases, age == one) for one in np.unique(age)}
        ),
    }
    gain_maps = {}
    if np.isfinite(cases["site_lat"]).all() and np.unique(cases["position"]).size >= FEWEST_MAPPED:
        tropical = abs(cases["site_lat"]) < TROPICS_DEGREES
        tables[f"By zone, lead {lead}"] = _breakdown(
            {"Tropics": select(cases, tropical), "Extratropics": select(cases, ~tropical)}
        )
        gain_maps = {f"Lead {one}, all year": _gain_map(own, observed.domain) for one, own in by_lead.items()}
        gain_maps |= {
            f"Lead {lead}, {window.time_of_year(Month(one))}": _gain_map(
                select(cases, centre == one), observed.domain
            )
            for one in _QUARTERS
            if (centre == one).any()
        }
    elif len(observed.sites) <= MOST_LISTED:
        tables[f"By site, lead {lead}"] = _breakdown(
            {site: select(cases, cases["position"] == at) for at, site in enumerate(observed.sites)}
        )
    page = pages.render(
        "verification.html",
        recipe=recipe,
        sst=sst,
        observed=observed,
        first=Month(cases["sst_month"].min()),
        last=Month(cases["sst_month"].max()),
        lead=lead,
        card=card,
        window=window,
        quoted=seasonal.quoted_against_verified(cases),
        tables=tables,
        gain_maps=gain_maps,
        areas={name: area for name, (_, _, area) in rocs.items()},
        accuracy=charts.accuracy(
            {name: seasonal.accuracy_by_confidence(own) for name, own in ranked.items()},
            {"Always warm": card.flags["always_warm"].value},
        ),
        reliability=charts.reliability(card.reliability),
        roc=charts.roc({name: (false_alarms, hits) for name, (false_alarms, hits, _) in rocs.items()}),
        source_of=pages.inline,
    )
    files.write(folder / "index.html", page)
    return folder / "index.html"
