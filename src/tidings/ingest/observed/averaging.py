"""Regions and groups as weighted means of other series."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidings.errors import InputError
from tidings.geography import outlines
from tidings.geography.areas import Area, Kind
from tidings.geography.domains import Domain
from tidings.geography.places import named_place
from tidings.ingest.records import Observed

# A group's month needs this share of its weight. A region's needs any one of its stations.
LEAST_SHARE_OF_A_GROUP = 2 / 3
# A member's level among the others is learned from its first years alone, so that a fit's years hold no later
# ones.
YEARS_FOR_A_LEVEL = 20
ROUNDS = 10


def with_regions(observed: Observed, regions: Sequence[Area]) -> Observed:
    """For a table. A region is the mean of the stations inside it, or else the series that has its name."""
    resolved = [replace(region, members=_members(observed.domain, region)) for region in regions]
    reason = "absent: no station lies inside it, and no series has its name"
    left_out = {region.name: reason for region in resolved if not region.members}
    return replace(with_means(observed, resolved), left_out=left_out)


def only_regions(observed: Observed, regions: Sequence[Area]) -> Observed:
    if observed.domain.is_region.any():
        return observed.only(np.flatnonzero(observed.domain.is_region))
    raise InputError(
        f"None of the regions overlaps {observed.title}, or has the name of one of its series. "
        f"The regions begin with {regions[0].name}, and the series with {observed.sites[0]}. "
        "Check that they are for the same place, or choose other names with --name-field."
    )


def _members(domain: Domain, region: Area) -> dict[str, float]:
    points = np.column_stack([(domain.lon + 180) % 360 - 180, domain.lat])
    corners = np.concatenate(region.rings)
    is_near = ((corners.min(0) <= points) & (points <= corners.max(0))).all(1) & ~domain.is_area
    inside = np.flatnonzero(is_near)
    inside = inside[outlines.contains(region.rings, points[inside])] if inside.size else inside
    if not inside.size and (named := domain.find(named_place(region.name))) is not None:
        inside = np.array([named])
    return {domain.names[at]: 1 / inside.size for at in inside}


def with_means(observed: Observed, areas: Sequence[Area]) -> Observed:
    """With a series for each area, from its `members`.

    A member that the record lacks is all gaps. An area of which it has no member gets no series.
    """
    areas = [
        one for one in areas if any(observed.domain.position_of(name) is not None for name in one.members)
    ]
    if not areas:
        return observed
    kept = observed.domain.kept_beside(areas)
    values = [observed.values[:, kept]]
    offsets = [observed.offset[:, kept]]
    for area in areas:
        found = [observed.domain.position_of(name) for name in area.members]
        positions = [at or 0 for at in found]
        weights = np.array(list(area.members.values()))
        members = np.where([at is not None for at in found], observed.values[:, positions], np.nan)
        least = LEAST_SHARE_OF_A_GROUP if area.kind == Kind.GROUP else 0
        share = np.isfinite(members) @ weights
        is_enough = (share > 0) & ((share >= least) | np.isclose(share, least))
        filled = _filled(members, weights, observed.months, is_total=observed.predictand.is_total)
        values.append(np.where(is_enough, filled @ weights, np.nan))
        offsets.append(observed.offset[:, positions] @ weights)
    return replace(
        observed,
        domain=observed.domain.with_areas(areas),
        values=np.column_stack(values),
        offset=np.column_stack(offsets),
    )


def _filled(members: np.ndarray, weights: np.ndarray, months: np.ndarray, *, is_total: bool) -> np.ndarray:
    """Fill each gap from the member's level and what the others did, so that a mean does not jump with a gap.

    A value is the member's level in that calendar month, plus what all have in common that month; or for a
    total, times it. The two are fitted in turn. A member that has no level takes the others' mean.
    """
    is_present = np.isfinite(members)
    if (is_present == is_present[:, :1]).all():
        return members
    before = months[0] % 12
    after = -(months[-1] + 1) % 12
    years = np.pad(members, ((before, after), (0, 0)), constant_values=np.nan).reshape(-1, 12, weights.size)
    present = np.isfinite(years)
    early = present & (present.cumsum(0) <= YEARS_FOR_A_LEVEL)
    common = np.full((len(years), 12, 1), float(is_total))

    def weighted(values: np.ndarray | float) -> np.ndarray:
        return np.where(present, values * weights, 0).sum(2, keepdims=True)

    with np.errstate(invalid="ignore", divide="ignore"):
        for _ in range(ROUNDS):
            if is_total:
                level = np.where(early, years, 0).sum(0) / np.where(early, common, 0).sum(0)
                common = np.where(weighted(level) > 0, weighted(years) / weighted(level), 1)
            else:
                level = np.where(early, years - common, 0).sum(0) / early.sum(0)
                common = weighted(years - level) / weighted(1)
        estimate = level * common if is_total else level + common
        estimate = np.where(np.isfinite(estimate), estimate, weighted(years) / weighted(1))
    return np.where(present, years, estimate).reshape(-1, weights.size)[before : before + len(members)]
