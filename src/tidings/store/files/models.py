"""Models in memory. An id stands for its weights, so one that has been loaded is never stale."""

import threading
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path

from tidings.errors import ModelError
from tidings.forecast.card import check_folder
from tidings.forecast.model import Model, load_model
from tidings.store import registry
from tidings.store.home import Home

MOST_LOADED = 6
_loaded: OrderedDict[str, Model] = OrderedDict()
_loading = threading.Lock()


def load(folder: Path, model_id: str) -> Model:
    with _loading:
        if model_id not in _loaded:
            _loaded[model_id] = load_model(folder)
        _loaded.move_to_end(model_id)
        if len(_loaded) > MOST_LOADED:
            _loaded.popitem(last=False)
        return _loaded[model_id]


def in_folder(folder: Path) -> Model:
    """Check the folder even if its model is loaded. Use its own card, since an id covers only the weights."""
    card = check_folder(folder)
    model = load(folder, card.id)
    return model if model.card == card else replace(model, card=card)


def with_id(home: Home, model_id: str) -> Model:
    try:
        return load(home.models / model_id, model_id)
    except ModelError:
        return in_folder(registry.stored(home, model_id))
