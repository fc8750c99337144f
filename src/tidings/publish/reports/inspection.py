"""What was read from a file of observations, for `tidings inspect`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tidings.concepts.periods import Period
from tidings.geography.places import describe_point
from tidings.ingest.observed.checks import warnings_about
from tidings.ingest.records import Observed
from tidings.text import aligned, spreadsheet_text
from tidings.training.coverage import centres_held, own_seasons

MOST_SITES = 60


def as_csv(observed: Observed) -> str:
    """The series in the predictand's units, with blanks for gaps and for values that were left out."""
    periods = pd.Index(
        [str(Period.centred(month, observed.period_months)) for month in observed.months], name="month"
    )
    table = pd.DataFrame(
        _values(observed).round(4) + 0.0, periods, list(map(spreadsheet_text, observed.sites))
    )
    return str(
        (table if observed.period_months == 1 else table.dropna(how="all")).to_csv(lineterminator="\n")
    )


def _values(observed: Observed) -> np.ndarray:
    """Each for its whole period."""
    return observed.values * (observed.period_months if observed.predictand.is_total else 1)


def as_text(observed: Observed) -> str:
    predictand = observed.predictand
    unit = observed.unit
    warnings = warnings_about(observed)
    is_anomaly = (observed.offset[0] != 0).all()
    ours = (
        f"{predictand.units} a {'month' if observed.period_months == 1 else 'season'}"
        if predictand.is_total
        else predictand.units
    )
    facts = {
        "File": observed.title,
        "Layout": observed.layout,
        "Quantity": f"{predictand.name}{', as anomalies' if is_anomaly else ''}",
        "Units": f"{unit.name} in the file, and {ours} here",
        "Span": f"{observed.first_month} to {observed.last_month}",
        "Periods": ", ".join(season.name for season in own_seasons(observed)) or "months",
        "Sites": f"{len(observed.sites):,}",
    }
    rows = [("Site", "Position", "From", "To", "Gaps", "Lowest", "Mean", "Highest"), *_sites(observed)]
    lines = [*(f"{name + ':':10}{fact}" for name, fact in facts.items()), ""]
    lines += aligned(rows)
    if len(observed.sites) > MOST_SITES:
        lines.append(f"… and {len(observed.sites) - MOST_SITES:,} more, which --format csv shows.")
    return "\n".join([*lines, "", *(warnings or ["Nothing looks wrong."])]) + "\n"


def _sites(observed: Observed) -> Iterator[tuple[str, ...]]:
    domain = observed.domain
    whole = _values(observed)
    is_held = np.isin(observed.months % 12, centres_held(observed, observed.period_months))
    for at, name in enumerate(observed.sites[:MOST_SITES]):
        position = "unknown" if np.isnan(domain.lat[at]) else describe_point(domain.lat[at], domain.lon[at])
        present = np.isfinite(observed.values[:, at])
        months = observed.months[present]
        values = whole[present, at]
        if not months.size:
            yield name, position, "no values", *[""] * 5
            continue
        first, last = (Period.centred(months[end], observed.period_months) for end in (0, -1))
        is_gap = is_held & ~present & (observed.months > months[0]) & (observed.months < months[-1])
        span = str(first.first), str(last.last), str(is_gap.sum())
        yield (
            name,
            position,
            *span,
            *(f"{value:.1f}" for value in (values.min(), values.mean(), values.max())),
        )
