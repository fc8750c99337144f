"""Models in memory. An id stands for its weights, so one that has been loaded is never stale."""

from functools import lru_cache
from pathlib import Path

from tidings.errors import ModelError
from tidings.forecast.card import read_card
from tidings.forecast.model import Model, load_model
from tidings.store import registry
from tidings.store.home import Home


@lru_cache(maxsize=6)
def _load(folder: Path, model_id: str) -> Model:
    return load_model(folder)


def in_folder(folder: Path) -> Model:
    return _load(folder, read_card(folder).id)


def with_id(home: Home, model_id: str) -> Model:
    try:
        return _load(home.models / model_id, model_id)
    except ModelError:
        return in_folder(registry.stored(home, model_id))
