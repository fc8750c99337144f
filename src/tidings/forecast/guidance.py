"""The third predictor: dynamical models' forecasts, as departures from their own past.

A site takes the models' anomaly around it, at two scales, and the leading modes of their whole maps.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from tidings.concepts.messages import Code, Message
from tidings.concepts.months import Month
from tidings.concepts.periods import Horizon
from tidings.geography.area_means import AreaMeans
from tidings.geography.areas import Kind
from tidings.geography.domains import Domain
from tidings.ingest.guidance import Guidance, Run, is_uniform

SCALES_DEGREES = (2.0, 7.0)
MODES = 10
# In sds from the model's own past. No point counts for more than the first. A map is not believed if its
# median point is beyond the second: the most in the hindcasts of CanCM4i and CFSv2 is under 2.
LARGEST_ANOMALY = 3.0
IMPLAUSIBLE_ANOMALY = 5.0
LEAST_COVERED = 0.9
# The checked maps of each model, by its name.
type Maps = Mapping[str, Mapping[Run, np.ndarray]]


class Channel(NamedTuple):
    """The runs that start in one calendar month, from 0, for a period at one `horizon` from that start."""

    start: int
    horizon: Horizon

    @classmethod
    def of(cls, run: Run) -> Channel:
        return cls(run.start % 12, Horizon.of(run.period, run.start))


class Climate(NamedTuple):
    """A channel's past, as (lat, lon): its `level` in 2000, its change a year, and the sd about those."""

    level: np.ndarray
    slope: np.ndarray
    sd: np.ndarray

    def standardised(self, values: np.ndarray, start: int | np.ndarray) -> np.ndarray:
        years = np.asarray(start)[..., None, None] // 12 - 2000
        return np.asarray((values - self.level - years * self.slope) / self.sd, np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class Source:
    """One dynamical model, on the part of its coarse grid that is used. The tables are by channel.

    `patterns` are (channel, mode, lat, lon), and `local_sd` is (channel, site, scale).
    """

    name: str
    grid: str
    lat: np.ndarray
    lon: np.ndarray
    channels: Sequence[Channel]
    climate: Climate
    patterns: np.ndarray
    local_sd: np.ndarray

    def run_for(self, month: Month, horizon: Horizon) -> Run | None:
        """The latest that a forecast from this SST month may use: none starts after the 1st of the next."""
        period = horizon.period(month)
        runs = (Run(period.centre.plus(-channel.horizon.lead), period) for channel in self.channels)
        return max(
            (run for run in runs if run.start <= month + 1 and Channel.of(run) in self.channels), default=None
        )

    def climate_of(self, run: Run) -> Climate:
        return Climate(*(table[self.channels.index(Channel.of(run))] for table in self.climate))

    def checked(self, run: Run, files: Sequence[Guidance]) -> np.ndarray | Message:
        """The run's map from those of the files that are this model's, or why there is none."""
        if not (file := first_with(run, [file for file in files if file.name == self.name])):
            return Message.of(Code.GUIDANCE_ABSENT, start=run.start.name)
        if file.grid != self.grid:
            return Message.of(Code.GUIDANCE_REGRIDDED, now=file.grid, before=self.grid)
        values = cropped(run, file, self.lat, self.lon)
        return fault_of(values, self.climate_of(run), run) or values


def first_with(run: Run, files: Sequence[Guidance]) -> Guidance | None:
    return next((file for file in files if file.map_of(run) is not None), None)


def cropped(run: Run, file: Guidance, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """The map of a run that the file has, at these points of its grid."""
    rows = abs(file.lat[:, None] - lat).argmin(0)
    columns = abs(file.lon[:, None] - lon).argmin(0)
    return np.asarray(file.map_of(run))[rows[:, None], columns]


def fault_of(values: np.ndarray, climate: Climate, run: Run) -> Message | None:
    is_learned = np.isfinite(climate.sd)
    z = climate.standardised(values, run.start)[is_learned]
    if np.isfinite(z).mean() < LEAST_COVERED or is_uniform(values):
        return Message(Code.GUIDANCE_INCOMPLETE)
    size = float(np.nanmedian(abs(z)))
    return Message.of(Code.GUIDANCE_OUT_OF_RANGE, sds=round(size, 1)) if size > IMPLAUSIBLE_ANOMALY else None


def views(z: np.ndarray, *, has_trend: bool) -> np.ndarray:
    """(…, lat, lon) anomalies as they are and, for the warming guard, without their mean."""
    z = z.clip(-LARGEST_ANOMALY, LARGEST_ANOMALY)
    return np.stack([z, z - np.nanmean(z, (-2, -1), keepdims=True) if has_trend else z])


class AroundSites:
    """Maps, smoothed at each scale and averaged over each site. A group has the mean of its members."""

    def __init__(self, domain: Domain, lat: np.ndarray, lon: np.ndarray) -> None:
        self._domain = domain
        self._placed = np.flatnonzero(np.isfinite(domain.lat) & ~domain.are(Kind.GROUP))
        placed = replace(domain.only(self._placed), land_only=False)
        self._means = AreaMeans(placed, lat, lon) if self._placed.size else None
        apart = [abs((axis[:, None] - axis + 180) % 360 - 180) for axis in (lat, lon)]
        self._kernels = [
            [np.exp(-((degrees / scale) ** 2) / 2) for degrees in apart] for scale in SCALES_DEGREES
        ]

    def __call__(self, maps: np.ndarray) -> np.ndarray:
        """(…, lat, lon) to (…, site, scale), which is NaN for a site that lies off the maps."""
        flat = maps.reshape(-1, *maps.shape[-2:])
        values = np.full((len(flat), len(self._domain), len(SCALES_DEGREES)), np.nan, np.float32)
        if self._means:
            for at, (rows, columns) in enumerate(self._kernels):
                weight = rows @ np.isfinite(flat) @ columns
                smooth = rows @ np.nan_to_num(flat) @ columns / np.where(weight > 0.1, weight, np.nan)
                values[:, self._placed, at] = self._means(smooth)[0]
        for group in np.flatnonzero(self._domain.are(Kind.GROUP)):
            members = self._domain.area(group).members
            positions = [self._domain.position_of(name) or 0 for name in members]
            values[:, group] = np.average(values[:, positions], 1, list(members.values()))
        return values.reshape(*maps.shape[:-2], *values.shape[1:])


class Given(NamedTuple):
    """The network's input: the means over the models in use.

    `local` is (view, time, site, horizon, scale) and `modes` (view, time, horizon, mode). `sets` is (time,
    horizon): the set that is in use.
    """

    local: np.ndarray
    modes: np.ndarray
    sets: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Guided:
    """What a model knows of its guidance.

    `sets` are the positions of the sources that are calibrated together: first none, and then from the most
    to the fewest. One `is_usable` by (set, horizon, SST month), and a source `serves` by (source, site).
    """

    sources: Sequence[Source]
    sets: Sequence[tuple[int, ...]]
    is_usable: np.ndarray
    serves: np.ndarray
    domain: Domain
    horizons: Sequence[Horizon]
    has_trend: bool

    @cached_property
    def names(self) -> list[str | None]:
        """Of each set."""
        return [" + ".join(self.sources[at].name for at in members) or None for members in self.sets]

    @cached_property
    def _around_sites(self) -> list[AroundSites]:
        return [AroundSites(self.domain, source.lat, source.lon) for source in self.sources]

    def wanted(self, source: Source, month: Month) -> list[Run]:
        """The runs that the forecasts from this SST month would use."""
        horizons = compress(self.horizons, self.is_usable[1:, :, month % 12].any(0))
        return sorted({run for horizon in horizons if (run := source.run_for(month, horizon))})

    def checked(
        self, files: Sequence[Guidance], months: Sequence[int] | np.ndarray
    ) -> dict[str, dict[Run, np.ndarray]]:
        """The sound maps among the files, for these SST months."""
        maps = {}
        for source in self.sources:
            runs = {run for month in months for run in self.wanted(source, Month(month))}
            results = ((run, source.checked(run, files)) for run in runs)
            maps[source.name] = {run: values for run, values in results if isinstance(values, np.ndarray)}
        return maps

    def set_for(self, maps: Maps, month: Month, position: int) -> int:
        """The largest whose maps are all at hand for the horizon at this position."""
        runs = [(source.name, source.run_for(month, self.horizons[position])) for source in self.sources]
        present = {at for at, (name, run) in enumerate(runs) if run in maps.get(name, {})}
        usable = np.flatnonzero(self.is_usable[:, position, month % 12]).tolist()
        return next((at for at in usable if at and present.issuperset(self.sets[at])), 0)

    def given(self, maps: Maps, months: np.ndarray) -> Given:
        first_modes = MODES * np.cumsum([0, *(len(source.channels) for source in self.sources)])
        shape = (months.size, len(self.horizons))
        local = np.zeros(
            (2, months.size, len(self.domain), len(self.horizons), len(SCALES_DEGREES)), np.float32
        )
        modes = np.zeros((2, *shape, first_modes[-1]), np.float32)
        sets = np.zeros(shape, int)
        for case, position in np.ndindex(shape):
            month = Month(months[case])
            sets[case, position] = self.set_for(maps, month, position)
            members = self.sets[int(sets[case, position])]
            for at in members:
                source = self.sources[at]
                run = source.run_for(month, self.horizons[position])
                assert run
                channel = source.channels.index(Channel.of(run))
                anomaly = source.climate_of(run).standardised(maps[source.name][run], run.start)
                z = views(anomaly, has_trend=self.has_trend)
                around = np.nan_to_num(self._around_sites[at](z) / source.local_sd[channel])
                local[:, case, :, position] += around / len(members)
                first = first_modes[at] + MODES * channel
                leading = amplitudes(z, source.patterns[channel])
                modes[:, case, position, first : first + MODES] = leading / len(members)
        return Given(local, modes, sets)

    def served(self, sets: np.ndarray) -> np.ndarray:
        """(time, horizon) sets as (time, site, horizon), with none for a site that no member serves."""
        reach = np.array([self.serves[list(members)].any(0) for members in self.sets])
        return np.asarray((sets[..., None] * reach[sets]).swapaxes(1, 2))


def amplitudes(z: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    return np.tensordot(np.nan_to_num(z), patterns, ((-2, -1), (-2, -1)))
