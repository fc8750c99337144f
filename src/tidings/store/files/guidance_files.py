"""The guidance that a revision was given: which models it had, and their maps as they stood at the time."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from tidings import files
from tidings.concepts.messages import Message
from tidings.concepts.months import Month
from tidings.concepts.periods import Period
from tidings.forecast import cf
from tidings.forecast.guidance import Guided, Maps, Source
from tidings.ingest.guidance import Guidance, Run
from tidings.store.home import Home
from tidings.store.standing import GuidanceUse, Revision


class Supply(NamedTuple):
    """The sound `maps` for some SST months, and what became of each dynamical model in each month."""

    maps: Maps
    uses: Mapping[Month, tuple[GuidanceUse, ...]]
    guided: Guided

    @classmethod
    def of(cls, guided: Guided, given: Sequence[Guidance], months: Sequence[Month]) -> Supply:
        maps: dict[str, dict[Run, np.ndarray]] = {source.name: {} for source in guided.sources}
        uses = dict.fromkeys(months, tuple[GuidanceUse, ...]())
        for source in guided.sources:
            for month in months:
                results = {run: source.checked(run, given) for run in guided.wanted(source, month)}
                sound = {run: values for run, values in results.items() if not isinstance(values, Message)}
                fault = next((one for one in results.values() if isinstance(one, Message)), None)
                maps[source.name] |= sound
                if results:
                    path = _path(month, source, sound) if sound else None
                    uses[month] += (GuidanceUse(source.name, path, fault),)
        return cls(maps, uses, guided)

    def save(self, home: Home, month: Month) -> None:
        sources = {source.name: source for source in self.guided.sources}
        for name, path, _ in self.uses[month]:
            if path and not (home.path / path).exists():
                source = sources[name]
                runs = [run for run in self.guided.wanted(source, month) if run in self.maps[name]]
                dataset = xr.Dataset(
                    {"guidance": (("run", "lat", "lon"), np.stack([self.maps[name][run] for run in runs]))},
                    {
                        "start": ("run", [str(run.start) for run in runs]),
                        "period": ("run", [str(run.period) for run in runs]),
                        "lat": source.lat,
                        "lon": source.lon,
                    },
                    {"title": f"The ensemble mean of {name}, on a coarse grid"},
                )
                files.write(home.path / path, cf.encode(dataset))


def _path(month: Month, source: Source, maps: Mapping[Run, np.ndarray]) -> str:
    """By content. It is rounded, so that the same forecast from another file of its model is not new."""
    digest = hashlib.sha256(repr(list(maps)).encode())
    for run, values in maps.items():
        sds = source.climate_of(run).standardised(values, run.start)
        digest.update(np.nan_to_num(100 * sds).round().astype("<i4").tobytes())
    return f"guidance/{month}_{digest.hexdigest()[:12]}.nc"


def load(home: Home, revision: Revision) -> Maps:
    maps = {}
    for name, path, _ in revision.guidance:
        if path:
            stored = cf.load(home.path / path)
            names = zip(*(stored[name].values.astype(str) for name in ("start", "period")), strict=True)
            runs = (Run(Month.parse(start), Period.parse(period)) for start, period in names)
            maps[name] = dict(zip(runs, stored["guidance"].values, strict=True))
    return maps
