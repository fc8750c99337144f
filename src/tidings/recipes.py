"""The ways to make a model. A recipe is one entry in the table here. Light to import."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tidings.concepts.periods import RUNNING, Window
from tidings.concepts.predictands import Predictand
from tidings.errors import require_extra
from tidings.geography.places import Place


@dataclass(frozen=True)
class Recipe:
    """`trainer` names the module with its `trend`, `refine` and `fit`; `network` the one with its `forward`,
    `GRAPH` and `path`.

    They are named and not imported, because training may need torch and forecasting must not. A flag needs a
    confidence of at least `lowest_threshold`, at which held-out flags were right at `flag_hit_rate`.
    """

    name: str
    trainer: str
    network: str
    uses_recent: bool
    every_horizon: bool
    lowest_threshold: float
    flag_hit_rate: float
    refit_workers: int
    needs_torch: bool = False
    default_place: Place | None = None

    def module(self, part: Literal["trainer", "network"]) -> Any:
        return pkgutil.resolve_name(getattr(self, part))

    def require_trainer(self) -> None:
        if self.needs_torch:
            require_extra("train", f"The {self.name} recipe")

    def flag_hit_rate_for(self, predictand: Predictand) -> float:
        return min(self.flag_hit_rate, predictand.tuning.flag_hit_rate)

    def leads(self, window: Window, asked: Sequence[int] = ()) -> list[int]:
        window.check_leads(asked)
        return sorted(set(asked or (window.leads if self.every_horizon else [window.headline_lead])))

    def periods(self, chosen: Sequence[Window], asked: Sequence[int] = ()) -> dict[Window, list[int]]:
        """The leads of each window that a model forecasts, given those asked for in the chosen windows."""
        windows = [*RUNNING, *chosen] if self.every_horizon else chosen
        return {window: self.leads(window, asked if window in chosen else ()) for window in windows}


OUTLOOK = Recipe(
    name="outlook",
    trainer="tidings.training.outlook",
    network="tidings.forecast.outlook_network",
    uses_recent=True,
    every_horizon=True,
    lowest_threshold=0.65,
    flag_hit_rate=0.817,
    refit_workers=3,  # five refits then share two cores evenly
)
PAPER = Recipe(
    name="paper",
    trainer="tidings.training.paper",
    network="tidings.forecast.paper_network",
    uses_recent=False,
    every_horizon=False,
    # Calibrated, this network is seldom surer than two in three, so its flags promise less.
    lowest_threshold=0.6,
    flag_hit_rate=0.7,
    refit_workers=1,  # each would import torch, and hold its own copy of it
    needs_torch=True,
    default_place=Place("Seattle", (50.0, -120.0)),
)
RECIPES = {recipe.name: recipe for recipe in (OUTLOOK, PAPER)}
