"""The models that a home has used. Each is copied in, so that old forecasts keep theirs."""

import logging
from pathlib import Path
from typing import Any

from sqlalchemy import Row, insert, select, update

from tidings import files
from tidings.concepts import months
from tidings.concepts.predictands import PREDICTANDS, TEMPERATURE, Predictand
from tidings.errors import InputError, ModelError, NotFoundError, TidingsError
from tidings.forecast import card
from tidings.store.database.schema import models
from tidings.store.home import Home

log = logging.getLogger(__name__)


def listed(home: Home) -> list[Row[Any]]:
    return home.database.rows(select(models).order_by(models.c.added_at, models.c.id))


def named(home: Home, model: str) -> list[Row[Any]]:
    """The stored models that have this id or name, oldest first."""
    return [row for row in listed(home) if model in (row.id, row.name)]


def find(home: Home, model: str) -> Path:
    """The folder for a shipped name, a path, or the id or name of a model in this home."""
    if (
        model.lower() in card.SHIPPED
        and (Path(model) / card.CARD).is_file()
        and card.read_card(Path(model)) != card.read_card(card.model_folder(model))
    ):
        raise InputError(
            f"{model!r} is both a shipped model and a folder here. For the folder, write ./{model}"
        )
    if model.lower() not in card.SHIPPED and not Path(model).is_dir() and (rows := named(home, model)):
        return stored(home, rows[-1].id)
    return card.model_folder(model, home.path)


def _pinned(home: Home, predictand: Predictand) -> Path | None:
    """The model that the settings name, if it is of this predictand.

    One that cannot be read is an error only for the predictand that it was stored under, or else for
    temperature.
    """
    if not (pinned := home.settings.model):
        return None
    try:
        if (home.path / pinned / card.CARD).is_file() or pinned.lower() in card.SHIPPED:
            folder = card.model_folder(pinned if pinned.lower() in card.SHIPPED else str(home.path / pinned))
        else:
            folder = find(home, pinned)
        return folder if card.read_card(folder).quantity == predictand else None
    except TidingsError:
        stored_as = [row.predictand for row in named(home, Path(pinned).name)]
        if predictand.name in (stored_as or [TEMPERATURE.name]):
            raise
        return None


def is_pinned(home: Home, predictand: Predictand) -> bool:
    try:
        return _pinned(home, predictand) is not None
    except TidingsError:
        return True


def _chosen(home: Home, predictand: Predictand) -> Path | None:
    """The model that the settings name; else the one last chosen or promoted; else the default."""
    if pinned := _pinned(home, predictand):
        return pinned
    for row in listed(home):
        if row.in_service and row.predictand == predictand.name:
            return home.models / str(row.id)
    return card.model_folder(card.DEFAULTS[predictand.name]) if predictand.name in card.DEFAULTS else None


def predictands_in_service(home: Home) -> list[Predictand]:
    """The predictands that have a model, even a damaged one, and that the settings do not turn off."""

    def has_model(predictand: Predictand) -> bool:
        try:
            return _chosen(home, predictand) is not None
        except TidingsError:
            return True

    is_off = {name for name, own in home.settings.predictands.items() if not own.enabled}
    return [one for one in PREDICTANDS.values() if one.name not in is_off and has_model(one)]


def in_service(home: Home, predictand: Predictand = TEMPERATURE, *, checked: bool = True) -> Path:
    if (folder := _chosen(home, predictand)) is None:
        raise NotFoundError(
            f"No model of {predictand.name} is in service. Train one, and run `tidings models use` on it."
        )
    return stored(home, folder.name) if checked and folder.parent == home.models else folder


def is_default(model: card.Card) -> bool:
    """Whether it is the model that Tidings ships for its predictand, or once did."""
    name = card.DEFAULTS.get(model.predictand)
    shipped = {card.read_card(card.model_folder(name)).id} if name else set()
    return model.id in shipped | card.FORMER_DEFAULTS


def id_in_service(home: Home, predictand: Predictand) -> str | None:
    folder = _chosen(home, predictand)
    return card.read_card(folder).id if folder else None


def stored(home: Home, model_id: str) -> Path:
    """The home's copy of a model. A damaged copy of a shipped model is replaced from the installation."""
    folder = home.models / model_id
    try:
        card.check_folder(folder)
    except ModelError:
        for shipped in map(card.model_folder, card.SHIPPED):
            if card.read_card(shipped).id == model_id:
                log.warning("Restoring the damaged copy of the model %s.", model_id)
                _copy(shipped, folder)
                return folder
        raise
    return folder


def _copy(source: Path, target: Path) -> None:
    for name in (card.NETWORK, card.STATISTICS, card.SKILL, card.CARD):
        if name != card.SKILL or (source / name).exists():
            files.write(target / name, (source / name).read_bytes())


def register(home: Home, folder: Path) -> str:
    """Keep a copy of the model, and return its id."""
    found = card.check_folder(folder)
    with home.lock(), home.database.writing() as connection:
        _copy(folder, home.models / found.id)
        if not connection.scalar(select(models.c.id).where(models.c.id == found.id)):
            described = found.model_dump(
                include={"name", "predictand", "recipe", "trained_until", "normal", "starter"}
            )
            new = {"id": found.id, "added_at": months.now(), "in_service": False}
            connection.execute(insert(models), described | new)
    return found.id


def use(home: Home, folder: Path) -> str:
    """Put a model in service for its predictand."""
    predictand = card.read_card(folder).quantity
    if is_pinned(home, predictand):
        raise InputError(
            f"tidings.toml pins the model to {home.settings.model!r}. Change or remove that line."
        )
    model_id = register(home, folder)
    with home.database.writing() as connection:
        rivals = update(models).where(models.c.predictand == predictand.name)
        connection.execute(rivals.values(in_service=models.c.id == model_id))
    return model_id
