"""Whether the dynamical models help: a hindcast without them, from them alone, and blended."""

from typing import NamedTuple

import numpy as np

from tidings.geography.domains import Domain
from tidings.publish.drawing import legends, maps
from tidings.skill import seasonal
from tidings.skill.intervals import Estimate
from tidings.skill.seasonal import Cases

MARGIN_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2)
SCORES = ("rpss", "ocean_gain", "hit_rate")


class Comparison(NamedTuple):
    """Over the `cases` that had guidance. `margin` is what the blend adds to the RPSS of the ocean alone."""

    cases: Cases
    unguided: Cases
    scores: dict[str, dict[str, Estimate]]
    margin: Estimate

    @classmethod
    def of(cls, every: Cases) -> Comparison | None:
        if "alone_sd" not in every or not every["guidance_set"].any():
            return None
        cases = seasonal.select(every, every["guidance_set"] > 0)
        unguided, alone = (
            {**cases, "departure": cases[f"{name}_departure"], "sd": cases[f"{name}_sd"]}
            for name in ("unguided", "alone")
        )
        rivals = {"Ocean alone": unguided, "Guidance alone": alone, "Blend": cases}
        scores = {name: seasonal.skill_scores(forecasts) for name, forecasts in rivals.items()}
        return cls(cases, unguided, scores, seasonal.rpss_margin(cases, unguided))

    @property
    def verdict(self) -> str:
        if self.margin.low > 0:
            return "The dynamical models help here."
        if self.margin.high < 0:
            return "The dynamical models do harm here."
        return "These years cannot show whether the dynamical models help here."

    def rows(self) -> list[tuple[object, ...]]:
        count = len(self.cases["sd"])
        rows = [
            (name, score, *scores[score], count) for name, scores in self.scores.items() for score in SCORES
        ]
        return [*rows, ("Blend less ocean alone", "rpss", *self.margin, count)]

    def draw(self, domain: Domain) -> tuple[bytes, legends.Shading]:
        """Each site's margin."""
        errors, reference = seasonal.rps_terms(self.cases)
        saved, whole = (
            np.bincount(self.cases["position"], term, len(domain))
            for term in (seasonal.rps_terms(self.unguided)[0] - errors, reference)
        )
        margin = saved / np.where(whole > 0, whole, np.nan)
        shading = legends.diverging(
            margin, MARGIN_STEPS, "PuOr", less="RPSS lost", more="RPSS gained", neutral="Neither"
        )
        return maps.area(domain, shading), shading
