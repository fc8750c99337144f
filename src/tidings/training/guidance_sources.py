"""From dynamical models' hindcasts to their climates, and the regression of the sites on their maps."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from tidings.concepts.months import NAMES, Month
from tidings.concepts.periods import Horizon
from tidings.errors import InputError
from tidings.forecast import guidance
from tidings.forecast.guidance import MODES, AroundSites, Channel, Climate, Guided, Source, first_with
from tidings.geography import grid
from tidings.geography.domains import Domain
from tidings.ingest.guidance import FEWEST_YEARS, Guidance, Run, by_model
from tidings.training.cases import Cases
from tidings.training.plans import Plan

log = logging.getLogger(__name__)
# The maps are used up to this many degrees beyond the sites.
MARGIN_DEGREES = 15
# Of the ridge regression, for maps whose mean square is 1.
PENALTY = 5.0
FOLDS = 10
# No point's sd is taken as under this share of the mean, since a desert's says nothing.
SD_FLOOR = 0.1


class Fitted(NamedTuple):
    """`loadings` are (mode, site). `held_out` has each source's (view, site, feature) values, by run."""

    guided: Guided
    loadings: np.ndarray
    held_out: Sequence[Mapping[Run, np.ndarray]]

    def features(self, chosen: int, position: int, months: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a set and a horizon: the positions of the SST months that have it, and their (view, time, site,
        feature) means.
        """
        guided = self.guided
        horizon = guided.horizons[position]
        rows = []
        means = []
        for row in np.flatnonzero(guided.is_usable[chosen, position, months % 12]):
            month = Month(months[row])
            features = [
                self.held_out[at][run]
                for at in guided.sets[chosen]
                if (run := guided.sources[at].run_for(month, horizon)) and run in self.held_out[at]
            ]
            if len(features) == len(guided.sets[chosen]):
                rows.append(row)
                means.append(np.mean(features, 0))
        return np.array(rows), np.stack(means, 1)


def _slots(plan: Plan) -> list[tuple[int, Horizon]]:
    """Each calendar month of SST, from 0, with each horizon that is forecast from it."""
    return sorted(
        {
            (month, horizon)
            for month in range(12)
            for window, leads in plan.leads.items()
            for horizon in window.horizons(leads, month)
        }
    )


def _runs(files: Sequence[Guidance], month: int, horizon: Horizon) -> Iterator[list[Run]]:
    """For one slot, the runs of each start that it may use, the latest start first."""
    starts = sorted({run.start for file in files for run in file.maps})
    for months_before in range(-1, 12 - horizon.lead):
        runs = (
            Run(start, horizon.period(start + months_before))
            for start in starts
            if (start + months_before) % 12 == month
        )
        if held := [run for run in runs if first_with(run, files)]:
            yield held


def require_fitting(plan: Plan, domain: Domain) -> None:
    """Refuse guidance that can serve none of the plan's forecasts, with what it has and what is asked."""
    slots = _slots(plan)
    if plan.guidance and not plan.recipe.uses_recent:
        raise InputError(f"The {plan.recipe.name} recipe takes no guidance.")
    require_slots(plan.guidance, slots)
    for name, files in by_model(plan.guidance).items():
        years = max(len(runs) for slot in slots for runs in _runs(files, *slot))
        if years < FEWEST_YEARS:
            raise InputError(
                f"The guidance {name} has only {years} of the {FEWEST_YEARS} years that training needs.",
                "Give its hindcast too. To make one model of several files, name each alike, as --guidance "
                "NAME=FILE.",
            )
        if not _serves(domain, files[0].lat, files[0].lon).any():
            raise InputError(f"{files[0].title} covers none of the sites. It has {files[0].grid}.")
        for file in files:
            if file.grid != files[0].grid:
                log.warning("%s is not used, since its grid is not that of %s.", file.title, files[0].title)
        unsound = {run.period for run in _Model(files, domain).unsound_runs(slots)}
        for period in sorted(unsound):
            log.warning(
                "The guidance %s for %s is unlike its other years, and is not used.", name, period.name
            )


def require_slots(files: Sequence[Guidance], slots: Sequence[tuple[int, Horizon]]) -> None:
    for file in files:
        if not any(any(_runs([file], *slot)) for slot in slots):
            raise _does_not_fit(file, slots)


def _does_not_fit(file: Guidance, slots: Sequence[tuple[int, Horizon]]) -> InputError:
    periods = list(dict.fromkeys(horizon.period(month + 12).time_of_year for month, horizon in slots))
    months = list(dict.fromkeys(month for month, _ in slots))
    wanted = " or ".join(periods) if len(periods) < 4 else "running seasons or single months"
    starts = " or ".join(f"1 {NAMES[(month + 1) % 12]}" for month in months)
    names = " or ".join(NAMES[month] for month in months)
    asked = f", from the SST of {names}, which allows no start after {starts}"
    return InputError(
        f"{file.title} starts on {file.starts} and forecasts {file.seasons}. That does not fit a forecast of "
        f"{wanted}{asked if len(months) < 12 else ''}.",
        "Check --season, --lead and the SST month.",
    )


def _serves(domain: Domain, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """A series whose position is unknown may lie anywhere, and takes the modes alone."""
    is_on_the_map = np.isfinite(AroundSites(domain, lat, lon)(np.ones((lat.size, lon.size)))[:, 0])
    members = (domain.area(at).members if np.isnan(domain.lat[at]) else () for at in range(len(domain)))
    has_placed_members = [
        any(np.isfinite(domain.lat[domain.position_of(name)]) for name in names) for names in members
    ]
    return np.asarray(is_on_the_map | (np.isnan(domain.lat) & ~np.array(has_placed_members)))


def _window(domain: Domain, file: Guidance) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns around the sites. Whole areas may reach far beyond their points."""
    if domain.is_area.all() or not np.isfinite(domain.lat).any():
        return file.lat, file.lon
    is_placed = np.isfinite(domain.lat)
    lat = domain.lat[is_placed]
    lon = domain.lon[is_placed]
    west = grid.westmost(lon) - MARGIN_DEGREES
    span = ((lon - west) % 360).max() + MARGIN_DEGREES
    rows = (lat.min() - MARGIN_DEGREES <= file.lat) & (file.lat <= lat.max() + MARGIN_DEGREES)
    circles_the_globe = np.ptp(lon) > 360 - 4 * MARGIN_DEGREES
    columns = ((file.lon - west) % 360 <= span) | circles_the_globe
    return file.lat[rows], file.lon[columns]


def _climate(maps: np.ndarray, starts: np.ndarray, *, has_trend: bool) -> Climate:
    """A point that some year lacks is left out. Each slope is shrunk halfway to the mean of all."""
    years = starts // 12 - 2000
    slope = np.tensordot(years - years.mean(), maps, 1) / (years.var() * years.size) * has_trend
    slope = (slope + np.nanmean(slope)) / 2
    flat = maps - years[:, None, None] * slope
    sd = flat.std(0, ddof=1)
    floor = SD_FLOOR * np.nanmean(sd) + 1e-20
    return Climate(*(table.astype(np.float32) for table in (flat.mean(0), slope, np.maximum(sd, floor))))


def _are_sound(maps: np.ndarray, runs: Sequence[Run]) -> np.ndarray:
    """By the live checks, against medians that a few years in other units cannot move."""
    is_usual = np.isfinite(maps).mean(0) > 0.5
    if not is_usual.any():
        return np.zeros(len(runs), bool)
    filled = np.where(is_usual, maps, 0)
    median = np.nanmedian(filled, 0)
    sd = 1.4826 * np.nanmedian(abs(filled - median), 0)
    sd = np.where(is_usual, np.maximum(sd, SD_FLOOR * sd[is_usual].mean() + 1e-20), np.nan)
    robust = Climate(median, np.zeros_like(median), sd)
    return np.array(
        [not guidance.fault_of(values, robust, run) for values, run in zip(maps, runs, strict=True)]
    )


def _patterns(z: np.ndarray) -> np.ndarray:
    """The leading EOFs of (year, lat, lon), scaled so that all the amplitudes' squares would add up to 1."""
    rows = np.nan_to_num(z.reshape(len(z), -1))
    vectors = np.linalg.svd(rows, full_matrices=False)[2][:MODES] / np.sqrt((rows**2).sum(1).mean())
    return np.pad(vectors, ((0, MODES - len(vectors)), (0, 0))).reshape(MODES, *z.shape[1:])


def _ridge(modes: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (view, year, mode): the loadings, and each year's prediction by the other blocks of years."""

    def loadings(rows: np.ndarray) -> np.ndarray:
        x = modes[0, rows]
        return np.linalg.solve(x.T @ x + PENALTY * np.eye(MODES, dtype=np.float32), x.T @ targets[rows])

    years = np.arange(len(targets))
    blocks = np.array_split(years, FOLDS)
    held_out = [modes[:, block] @ loadings(np.setdiff1d(years, block)) for block in blocks]
    return loadings(years), np.hstack(held_out)


class _Channel(NamedTuple):
    climate: Climate
    patterns: np.ndarray
    local_sd: np.ndarray
    loadings: np.ndarray
    held_out: dict[Run, np.ndarray]


class _Model:
    """One dynamical model's maps around the sites."""

    def __init__(self, files: Sequence[Guidance], domain: Domain) -> None:
        self.files = [file for file in files if file.grid == files[0].grid]
        self.lat, self.lon = _window(domain, files[0])
        self.serves = _serves(domain, self.lat, self.lon)
        self.around_sites = AroundSites(domain, self.lat, self.lon)

    def _maps(self, runs: Sequence[Run]) -> np.ndarray:
        files = {run: first_with(run, self.files) for run in runs}
        return np.stack(
            [guidance.cropped(run, file, self.lat, self.lon) for run, file in files.items() if file]
        )

    def unsound_runs(self, slots: Sequence[tuple[int, Horizon]]) -> Iterator[Run]:
        """Judged against all the years. A fit judges them against its own."""
        for slot in slots:
            if runs := next((runs for runs in _runs(self.files, *slot) if len(runs) >= FEWEST_YEARS), None):
                yield from compress(runs, ~_are_sound(self._maps(runs), runs))

    def channel(self, runs: Sequence[Run], cases: Cases) -> _Channel | None:
        """Fitted to the years whose outcomes the cases hold, and to no others."""
        departures = cases.departures[runs[0].period.months]
        targets = departures.reindex(time=[int(run.period.centre) for run in runs]).values
        if (known := np.flatnonzero(np.isfinite(targets).any(1))).size < FEWEST_YEARS:
            return None
        runs = [runs[at] for at in known.tolist()]
        maps = self._maps(runs)
        if (is_sound := _are_sound(maps, runs)).sum() < FEWEST_YEARS:
            return None
        runs = list(compress(runs, is_sound))
        starts = np.array([run.start for run in runs])
        has_trend = cases.predictand.has_trend
        climate = _climate(maps[is_sound], starts, has_trend=has_trend)
        z = guidance.views(climate.standardised(maps[is_sound], starts), has_trend=has_trend)
        local = self.around_sites(z)
        local_sd = np.maximum(local[0].std(0), 1e-3)
        patterns = _patterns(z[0])
        loadings, field = _ridge(
            guidance.amplitudes(z, patterns), np.nan_to_num(targets[known][is_sound]) * self.serves
        )
        features = np.concatenate([np.nan_to_num(local / local_sd), field[..., None]], -1)
        return _Channel(
            climate, patterns, local_sd, loadings, dict(zip(runs, features.swapaxes(0, 1), strict=True))
        )

    def channels(self, slots: Sequence[tuple[int, Horizon]], cases: Cases) -> dict[Channel, _Channel]:
        """For each slot, the latest start that has years enough."""
        fitted: dict[Channel, _Channel | None] = {}
        for slot in slots:
            for runs in _runs(self.files, *slot):
                if (key := Channel.of(runs[0])) not in fitted:
                    fitted[key] = self.channel(runs, cases)
                if fitted[key]:
                    break
        return {key: channel for key, channel in fitted.items() if channel}


def fit(plan: Plan, cases: Cases, domain: Domain) -> Fitted | None:
    """None if no model has years enough among the cases."""
    slots = _slots(plan)
    sources = []
    serves = []
    held_out = []
    loadings = []
    for name, files in by_model(plan.guidance).items():
        model = _Model(files, domain)
        if not (channels := model.channels(slots, cases)):
            continue
        climates, patterns, local_sds, own_loadings, by_run = zip(*channels.values(), strict=True)
        sources.append(
            Source(
                name=name,
                grid=files[0].grid,
                lat=model.lat,
                lon=model.lon,
                channels=list(channels),
                climate=Climate(*map(np.stack, zip(*climates, strict=True))),
                patterns=np.stack(patterns),
                local_sd=np.stack(local_sds),
            )
        )
        serves.append(model.serves)
        held_out.append({run: features for channel in by_run for run, features in channel.items()})
        loadings += own_loadings
    if not sources:
        return None
    # All the models, all but one, and each alone.
    sizes = sorted({len(sources), len(sources) - 1, 1} - {0}, reverse=True)
    sets = [(), *(members for size in sizes for members in combinations(range(len(sources)), size))]
    is_usable = np.zeros((len(sets), len(plan.horizons), 12), bool)
    for month, horizon in slots:
        months = [Month(start) for start in cases.months[cases.months % 12 == month]]
        years = [
            {start for start in months if source.run_for(start, horizon) in runs}
            for source, runs in zip(sources, held_out, strict=True)
        ]
        shared = [len(set.intersection(*(years[at] for at in members))) for members in sets[1:]]
        is_usable[1:, plan.horizons.index(horizon), month] = np.array(shared) >= FEWEST_YEARS
    guided = Guided(
        sources=sources,
        sets=sets,
        is_usable=is_usable,
        serves=np.array(serves),
        domain=domain,
        horizons=plan.horizons,
        has_trend=cases.predictand.has_trend,
    )
    return Fitted(guided, np.vstack(loadings).astype(np.float32), held_out)
