from functools import cache

from tidings.forecast.card import model_folder
from tidings.forecast.model import load_model


@cache
def shipped(name="global"):
    return load_model(model_folder(name))
