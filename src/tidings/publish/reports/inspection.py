"""What was read from a file of observations, for `tidings inspect`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tidings.concepts.months import Month
from tidings.geography.places import describe_point
from tidings.ingest.observed.checks import warnings_about
from tidings.ingest.records import Observed
from tidings.text import aligned, spreadsheet_text

MOST_SITES = 60


def as_csv(observed: Observed) -> str:
    """The series in the predictand's units, with blanks for gaps and for values that were left out."""
    months = pd.Index([str(Month(month)) for month in observed.months], name="month")
    table = pd.DataFrame(observed.values.round(4) + 0.0, months, list(map(spreadsheet_text, observed.sites)))
    return str(table.to_csv(lineterminator="\n"))


def as_text(observed: Observed) -> str:
    predictand, unit, warnings = observed.predictand, observed.unit, warnings_about(observed)
    is_anomaly = (observed.offset[0] != 0).all()
    ours = f"{predictand.units} a month" if predictand.is_total else predictand.units
    facts = {
        "File": observed.title,
        "Layout": observed.layout,
        "Quantity": f"{predictand.name}{', as anomalies' if is_anomaly else ''}",
        "Units": f"{unit.name} in the file, and {ours} here",
        "Span": f"{observed.first_month} to {observed.last_month}",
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
    for at, name in enumerate(observed.sites[:MOST_SITES]):
        position = "unknown" if np.isnan(domain.lat[at]) else describe_point(domain.lat[at], domain.lon[at])
        present = np.isfinite(observed.values[:, at])
        months, values = observed.months[present], observed.values[present, at]
        if not months.size:
            yield name, position, "no values", *[""] * 5
            continue
        span = str(Month(months[0])), str(Month(months[-1])), str(np.ptp(months) + 1 - months.size)
        yield (
            name,
            position,
            *span,
            *(f"{value:.1f}" for value in (values.min(), values.mean(), values.max())),
        )
