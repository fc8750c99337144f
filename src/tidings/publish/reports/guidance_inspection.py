"""What was read from files of guidance, for `tidings inspect`."""

from collections.abc import Iterator, Sequence

import numpy as np

from tidings.concepts.months import NAMES
from tidings.concepts.predictands import RAINFALL
from tidings.ingest.guidance import FEWEST_YEARS, Guidance, is_uniform
from tidings.publish.exports import tables

MOST_YEARS_NAMED = 8
# No wide area has a mean month as wet as this, in mm.
WETTEST_MEAN = 1500


def as_csv(files: Sequence[Guidance]) -> str:
    """Each forecast's mean over its map."""
    rows = [
        (file.name, str(run.start), str(run.period), round(float(np.nanmean(values)), 4))
        for file in files
        for run, values in sorted(file.maps.items())
    ]
    return "".join(tables.as_csv(tables.Table(("model", "start", "period", "mean"), rows)))


def as_text(files: Sequence[Guidance]) -> str:
    return "\n".join("".join(f"{line}\n" for line in _lines(file)) for file in files)


def _lines(file: Guidance) -> Iterator[str]:
    years = file.years
    lacking = sorted(set(range(years[0], years[-1])) - set(years))
    mean = float(np.nanmean([np.nanmean(values) for values in file.maps.values()]))
    is_rain = file.base == RAINFALL.units
    units = f"{file.label or 'not given'} in the file"
    latest = (NAMES[(month - 1) % 12] for month in sorted({run.start % 12 for run in file.maps}))
    facts = {
        "File": file.title,
        "Layout": f"{file.layout}, of a dynamical model's forecasts. Give it as --guidance",
        "Model": file.name,
        "Starts": f"{file.starts}, for forecasts from the SST of {', '.join(latest)} or later",
        "Periods": file.seasons,
        "Years": f"{years[0]} to {years[-1]} ({len(years)})" if years[1:] else str(years[0]),
        "Members": f"{file.members}, averaged" if file.members > 1 else "1",
        "Units": f"{units}. The mean is {mean:,.1f} {'mm a month' if is_rain else file.base or ''}".strip(),
        "Grid": file.grid,
    }
    yield from (f"{name + ':':10}{fact}" for name, fact in facts.items())
    remarks = []
    if lacking:
        named = ", ".join(map(str, lacking[:MOST_YEARS_NAMED]))
        remarks.append(f"It lacks {named}{' and more' if len(lacking) > MOST_YEARS_NAMED else ''}.")
    if blank := [run.period.name for run, values in file.maps.items() if is_uniform(values)]:
        remarks.append(
            f"These are the same everywhere, and will not be used: {', '.join(blank[:MOST_YEARS_NAMED])}."
        )
    if len(years) < FEWEST_YEARS:
        remarks.append(f"Training needs {FEWEST_YEARS} years, so give this model's hindcast too.")
    if is_rain and mean > WETTEST_MEAN:
        remarks.append(
            f"That is too wet for {file.label}, so the values may be totals. It does no harm if every file "
            "of this model is labelled alike, since only departures from its own past are used."
        )
    yield from ("", *(remarks or ["Nothing looks wrong."]))
