"""A model's whole area in one period: its layers as colours, and the words that go beside them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
import xarray as xr

from tidings.concepts.periods import Horizon
from tidings.concepts.thresholds import Kind, Threshold
from tidings.errors import NotFoundError
from tidings.forecast.sites import Site
from tidings.geography import grid, land
from tidings.geography.domains import Domain, Grid
from tidings.publish.drawing import legends, maps
from tidings.publish.drawing.frames import Frame
from tidings.publish.drawing.legends import Shading
from tidings.publish.issue import Issue
from tidings.publish.words import numerals, wording

type Layer = Literal["outlook", "signal", "skill"]
CHANCE_STEPS = (40, 50, 60, 70, 80)
SIGNAL_STEPS = (55, 60, 70, 80, 90)
THRESHOLD_STEPS = (10, 20, 30, 40, 50, 60, 70, 80, 90)
SKILL_STEPS = (55, 60, 65, 70, 75)


def can_be_mapped(domain: Domain) -> bool:
    return bool(np.isfinite(domain.lat).any())


def require_map(issue: Issue) -> None:
    if not can_be_mapped(issue.model.domain):
        raise NotFoundError(
            f"The series of the model {issue.revision.model} have no positions, so it has no map.",
            "Train it again with their outlines as --regions, with --sites, or with LAT and LON rows in "
            "their file.",
        )


class Overview:
    def __init__(self, issue: Issue, horizon: Horizon) -> None:
        require_map(issue)
        self.issue = issue
        self.horizon = horizon
        self.period = issue.period(horizon)
        self.domain = issue.model.domain
        self.predictand = issue.model.card.quantity
        at_lead = issue.fields([horizon]).isel(lead=0)
        self._fields = {str(name): field.values for name, field in at_lead.data_vars.variables.items()}
        self._is_dry = self._fields["dry_season"] & np.isfinite(self._fields["sd"])

    @cached_property
    def _leans(self) -> tuple[np.ndarray, np.ndarray]:
        """Each series' likeliest tercile, or NaN if it has none, and that chance as a sentence would print
        it.
        """
        chances = np.column_stack([self._fields[name] for name in ("p_below", "p_near", "p_above")]).round(6)
        leans = [wording.lean(None if np.isnan(row[0]) else row) for row in chances.tolist()]
        tercile, percent = np.array(leans, float).T
        # Without a trend, a lean where the model has no skill has nothing to rest on.
        return np.where(self._fields["skilled"] | self.predictand.has_trend, tercile, np.nan), percent

    @cached_property
    def _hit_rates(self) -> np.ndarray:
        model = self.issue.model
        calibration = model.statistics.calibration
        month = xr.DataArray(self.issue.revision.month)
        delay = xr.DataArray(self._fields["delay"], dims="site")
        sets = xr.DataArray(self._fields["guidance_set"].astype(int), dims="site")
        hits, cases = (
            calibration.for_cases(
                table.isel(horizon=model.position_of(self.horizon)), month, delay, sets
            ).values
            for table in (calibration.hits, calibration.cases)
        )
        return np.where(cases > 0, (100 * hits.astype(float) / np.maximum(cases, 1)).round(), np.nan)

    def shading(self, layer: Layer = "outlook") -> Shading:
        if layer == "skill":
            shading = legends.sequential(
                self._hit_rates,
                SKILL_STEPS,
                title="Past calls that were right, %",
                neutral="No better than a coin",
            )
            return shading.with_colour(self._is_dry, legends.DRY, "Dry season")
        shading = self._outlook() if layer == "outlook" else self._signal()
        arrows = np.where(self._fields["opportunity"] > 0, np.sign(self._fields["p_warm"] - 0.5), 0)
        down, up = (f"Opportunity: {call}" for call in self._calls())
        shading = self._with_hatching(shading.with_colour(self._is_dry, legends.DRY, "Dry season"))
        return shading.with_arrows(arrows.astype(int), down, up)

    def _with_hatching(self, shading: Shading) -> Shading:
        unskilled = ~self._fields["skilled"] & np.isfinite(self._fields["p_warm"])
        is_guided = self._fields["guidance_set"].any()
        subject = "The ocean and the dynamical models say" if is_guided else "The ocean says"
        return shading.with_hatching(unskilled, f"{subject} little here at this time of year")

    def _calls(self) -> tuple[str, str]:
        level = (
            "the level of recent years"
            if self.predictand.has_trend
            else wording.baseline_name(self.predictand)
        )
        return f"below {level}", f"above {level}"

    def _outlook(self) -> Shading:
        tercile, percent = self._leans
        signed = np.where(percent > 0, np.nan_to_num(tercile - wording.NEAR) * percent, np.nan)
        less, _, more = (f"{name.capitalize()}, % chance" for name in wording.terciles(self.predictand))
        neutral = "No clear lean" if self.predictand.has_trend else "No clear lean, or no skill"
        shading = legends.diverging(
            signed, CHANCE_STEPS, self.predictand.colours, less=less, more=more, neutral=neutral
        )
        return shading.with_colour(tercile == wording.NEAR, legends.NEAR_NORMAL, "Near normal")

    def _signal(self) -> Shading:
        p_warm = self._fields["p_warm"]
        signed = np.sign(p_warm - 0.5) * (100 * np.maximum(p_warm, 1 - p_warm)).round()
        less, more = (f"{call.capitalize()}, % chance" for call in self._calls())
        colours = self.predictand.signal_colours
        return legends.diverging(signed, SIGNAL_STEPS, colours, less=less, more=more, neutral="No signal")

    def readouts(self, layer: Layer) -> list[str]:
        """What the layer shows for each series, in a few words."""
        if layer == "skill":
            words = [f"{rate:.0f}% of past calls were right" for rate in self._hit_rates]
        elif layer == "signal":
            calls = self._calls()
            words = [
                f"{numerals.chance(max(chance, 1 - chance))} chance: {calls[chance > 0.5]}"
                for chance in np.nan_to_num(self._fields["p_warm"]).tolist()
            ]
        else:
            words = [self._lean_in_words(at) for at in range(len(self.domain))]
        return ["Dry season" if is_dry else text for is_dry, text in zip(self._is_dry, words, strict=True)]

    def _lean_in_words(self, position: int) -> str:
        if not (self.predictand.has_trend or self._fields["skilled"][position]):
            return "The ocean says little"
        tercile, percent = (column[position] for column in self._leans)
        lean = wording.Lean(None if np.isnan(tercile) else int(tercile), int(percent))
        return wording.of_lean(lean, self.predictand)

    @cached_property
    def _weights(self) -> np.ndarray:
        """Of what the map shows: the land in each cell, or else one for each region, station or country."""
        domain = self.domain
        is_shown = np.isfinite(self._fields["sd"]) & np.isfinite(self.domain.lat)
        if domain.is_region.any():
            return domain.is_region.astype(int)
        if not isinstance(domain, Grid):
            return is_shown.astype(int)
        shares = land.land_share() if domain.is_world else land.share_of_cells(*domain.axes)
        areas = domain.from_map(shares.clip(1e-6) * grid.area_weights(domain.axes[0])[:, None])
        return np.pad(areas, (0, len(domain.areas))) * is_shown

    @property
    def _counted(self) -> str:
        """What the caption counts, if it does not give shares of the land."""
        if self.domain.is_region.any():
            return "regions"
        if isinstance(self.domain, Grid):
            return ""
        return "sites" if self.domain.lists_its_series else "countries"

    def _share(self, where: np.ndarray) -> str:
        part = self._weights[where].sum()
        whole = self._weights.sum()
        if self._counted:
            return f"{part:,}" if part else "none"
        if not part:
            return "none"
        return numerals.chance(part / whole) if self._weights[~where].any() else "all"

    @property
    def caption(self) -> str:
        tercile = self._leans[0]
        less, _, more = wording.terciles(self.predictand)
        flagged = self._fields["opportunity"] > 0
        if not self._counted:
            at = "on"
            whole = "the land shown"
            opportunities = f"Opportunities cover {self._share(flagged)} of it."
        else:
            at = "for"
            whole = f"the {self._weights.sum():,} {self._counted}"
            opportunities = f"There is an opportunity for {self._share(flagged)} of them."
        return (
            f"{more.capitalize()} is favoured {at} {self._share(tercile == wording.ABOVE)} of {whole}, "
            f"and {less} {at} {self._share(tercile == wording.BELOW)}"
            f"{'' if self.predictand.has_trend else ', counting only where the model has skill'}. "
            f"{opportunities if self._weights[flagged].any() else 'There are no opportunities.'}"
        )

    def draw_chances(self, threshold: Threshold, frame: Frame | None) -> bytes:
        """A picture that stands alone. A chance against the climate is shown beside the usual one."""
        odds = self.issue.odds([self.horizon], threshold)
        percent = (100 * odds.chance[0]).round()
        if np.isnan(percent).all() and not self._is_dry.all():
            raise NotFoundError(
                f"The model {self.issue.revision.model} knows only departures from the normal, so it has "
                "no map of actual temperatures.",
                "Give a percentile such as p80, or a departure such as +1C.",
            )
        title = "Chance, %"
        if threshold.kind == Kind.PERCENTILE:
            usual = numerals.chance(float(np.nanmax(odds.usual_chance, initial=0)))
            title += f". In {self.issue.model.card.normal} it was {usual}"
        is_more = threshold.side == "above"
        shading = legends.one_side(
            percent,
            THRESHOLD_STEPS,
            self.predictand.colours,
            is_more=is_more,
            title=title,
            neutral="Under 10",
        )
        shading = self._with_hatching(
            shading.with_colour(self._is_dry & np.isnan(percent), legends.DRY, "Dry season")
        )
        numbers = {at: int(percent[at]) for at in np.flatnonzero(np.isfinite(percent)).tolist()}
        subject = f"Chance of {self.predictand.title.lower()} {threshold}"
        heading = f"{subject}\n{self.period.name}. {self.issue.provenance}"
        return maps.area(self.domain, shading, numbers=numbers, frame=frame, title=heading)

    def has_series_in(self, frame: Frame) -> bool:
        """Allowing for a cell whose centre lies just outside."""
        lat_margin, lon_margin = self.domain.steps
        lat = self.domain.lat
        lon = self.domain.lon
        is_level = (frame.south - lat_margin <= lat) & (lat <= frame.north + lat_margin)
        return bool((is_level & ((lon - frame.west + lon_margin) % 360 <= frame.span + 2 * lon_margin)).any())

    def draw(
        self,
        layer: Layer = "outlook",
        sites: Sequence[Site] = (),
        frame: Frame | None = None,
        *,
        alone: bool = False,
    ) -> tuple[bytes, Shading]:
        """The picture and its key. One that stands `alone` has its title and key in it."""
        shading = self.shading(layer)
        tercile, percent = self._leans
        points = (
            []
            if self.domain.lists_its_series
            else self.issue.points(
                [site for site in sites if site.position is None or not self.domain.is_users[site.position]]
            )
        )
        if points:
            shading = replace(shading, marks=[*shading.marks, legends.Mark(legends.STAR, "Your sites")])
        numbered = np.flatnonzero(np.isfinite(tercile)).tolist() if layer == "outlook" else []
        title = (
            f"{self.predictand.title} {layer} for {self.period.name}\n{self.issue.provenance}"
            if alone
            else ""
        )
        numbers = {at: int(percent[at]) for at in numbered}
        return maps.area(self.domain, shading, points, numbers=numbers, frame=frame, title=title), shading
