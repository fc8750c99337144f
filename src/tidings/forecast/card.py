"""A model's card: what it is, what it was trained on, and how well it did. Light to import."""

import hashlib
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from tidings.concepts import periods
from tidings.concepts.months import Month
from tidings.concepts.predictands import PREDICTANDS, RAINFALL, TEMPERATURE, Predictand
from tidings.errors import ModelError
from tidings.files import checksum
from tidings.recipes import RECIPES

FORMAT_VERSION = 3
CARD = "card.json"
NETWORK = "network.onnx"
STATISTICS = "statistics.nc"
# The scores of its hindcast, by site and season. They are no part of a forecast, or of its id.
SKILL = "skill.nc"
SHIPPED = ("global", "rainfall", "seattle")
DEFAULTS = {TEMPERATURE.name: "global", RAINFALL.name: "rainfall"}
# The default models of earlier releases, which a home may still have in service.
FORMER_DEFAULTS = {
    "global-06d08718",
    "global-55abc68c",
    "global-ce04befa",
    "rainfall-6a54dd44",
    "rainfall-e571156f",
}


class Data(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    title: str
    products: tuple[str, ...]
    terms: str


class Card(BaseModel):
    """`starter` marks a model whose data is partly stand-in. `left_out` gives the reason for each series.

    `sst_normal` gives the years of the ocean's normal, where they are not those of `normal`. `leads` are by
    the key of each window that it forecasts. Before format 3 they are absent, and all its windows run.
    The regions that are `smaller_than_a_cell` of the observations take the values of the cell that they lie
    in. `asked` names the seasons, regions and groups that it was to have, whether or not its record allowed
    them. `guidance` names the dynamical models that it blends in.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    format_version: int = FORMAT_VERSION
    name: str
    predictand: str = TEMPERATURE.name
    recipe: str
    architecture: str
    seed: int
    leads: dict[str, tuple[int, ...]] = {}
    sst: Data
    observed: Data
    gridded: bool
    starter: bool
    trained_from: str
    trained_until: str
    normal: str
    normal_is_chosen: bool = False
    sst_normal: str | None = None
    left_out: dict[str, str] = {}
    smaller_than_a_cell: tuple[str, ...] = ()
    asked: tuple[str, ...] = ()
    guidance: tuple[str, ...] = ()
    hindcast: dict[str, Any] = {}
    checksums: dict[str, str] = {}

    @property
    def id(self) -> str:
        """The name, and a digest of the weights and periods: a retrained model is never taken for the old."""
        digest = hashlib.sha256(json.dumps(self.checksums | self.leads, sort_keys=True).encode()).hexdigest()
        return f"{self.name}-{digest[:8]}"

    @property
    def quantity(self) -> Predictand:
        return PREDICTANDS[self.predictand]

    @property
    def windows(self) -> dict[periods.Window, tuple[int, ...]]:
        return {periods.window(key): leads for key, leads in self.leads.items()}

    @property
    def runs_all_year(self) -> bool:
        return not self.leads or not all(window.is_named for window in self.windows)

    def has(self, season: periods.Window) -> bool:
        """Whether it forecasts a named season, by name or among the running seasons."""
        is_running = season.months == periods.SEASON.months and periods.SEASON in (
            self.windows or periods.RUNNING
        )
        return is_running or season in self.windows

    def forecasts_from(self, sst_month: int) -> bool:
        """A model of named seasons alone has nothing to say for part of the year."""
        return not self.leads or any(window.horizons(own, sst_month) for window, own in self.windows.items())

    @property
    def last_month(self) -> Month:
        return Month.parse(self.trained_until)

    @property
    def normal_years(self) -> range:
        return range(int(self.normal[:4]), int(self.normal[-4:]) + 1)

    @property
    def is_tested(self) -> bool:
        """Whether it has a hindcast that is long enough to give intervals."""
        return None not in self.hindcast.get("ocean_gain", [None])

    @property
    def skill(self) -> str:
        """The hindcast in a sentence. Its scores are stored as [value, low, high]."""
        scores = self.hindcast
        if not self.is_tested:
            return "No hindcast."
        gain, low, high = scores["ocean_gain"]
        return (
            f"Hindcast {scores['from']} to {scores['to']}: gain over the {self.quantity.baseline} {gain:.3f} "
            f"(90% interval {low:.3f} to {high:.3f}; {scores['forecasts']:,} forecasts)."
        )


def model_folder(model: str, *places: Path) -> Path:
    """The folder of a shipped model, or of one at this path or under one of `places`."""
    if model.lower() in SHIPPED:
        return Path(str(files("tidings.models") / model.lower()))
    for folder in (Path(model).expanduser(), *(place / model for place in places)):
        if folder.is_dir():
            return folder
    raise ModelError(f"There is no model {model!r}. Give {', '.join(SHIPPED)}, or a model's folder.")


def read_card(folder: Path) -> Card:
    try:
        fields = json.loads((folder / CARD).read_bytes())
        is_known = fields["recipe"] in RECIPES and fields.get("predictand", TEMPERATURE.name) in PREDICTANDS
        if fields["format_version"] > FORMAT_VERSION or not is_known:
            raise ModelError(f"The model in {folder} was made by a newer Tidings. Upgrade to use it.")
        return Card.model_validate(fields)
    except FileNotFoundError:
        raise ModelError(f"{folder} is not a model: it has no {CARD}.") from None
    except ValueError, KeyError, TypeError:
        raise ModelError(f"{folder / CARD} is damaged. Restore the model, or train it again.") from None


def check_folder(folder: Path) -> Card:
    """The card, once the files beside it are known to be the ones that it describes."""
    card = read_card(folder)
    for name in (NETWORK, STATISTICS):
        if not (folder / name).is_file() or checksum(folder / name) != card.checksums.get(name):
            raise ModelError(f"{folder / name} is missing or damaged. Restore the model, or train it again.")
    return card


def how_to_add(card: Card, option: str = "") -> str:
    """The commands that put a model with another season, region or group in this one's place."""
    predictand = "" if card.quantity == TEMPERATURE else f"--predictand {card.predictand}"
    train = " ".join(filter(None, ["tidings train", predictand, option, "--out NEW"]))
    return f"To add what it lacks, run `{train}` and then `tidings models use NEW`."
