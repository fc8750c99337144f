"""The Jinja2 environment of every page."""

import base64
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from tidings.concepts.months import Month
from tidings.concepts.predictands import PREDICTANDS
from tidings.geography import stations
from tidings.geography.places import describe_point
from tidings.publish.drawing import legends, scale
from tidings.publish.words import numerals, statements, wording
from tidings.publish.words.rounding import percentages
from tidings.skill import town_record
from tidings.text import listed


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(str(files("tidings.templates"))),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        chance=numerals.chance,
        tally=lru_cache(maxsize=256)(numerals.tally),
        estimate=numerals.estimate,
        month=Month.parse,
        uncapitalised=lambda text: text[:1].lower() + text[1:],
        decimals=lambda score: f"{score:z.2f}".replace("-", "−"),
        thousands="{:,}".format,
    )
    environment.globals.update(
        wording=wording,
        listed=listed,
        statements=statements,
        scale=scale,
        numerals=numerals,
        percentages=percentages,
        legends=legends,
        describe_point=describe_point,
        PREDICTANDS=PREDICTANDS,
        STATIONS_CREDIT=stations.CREDIT,
        STATIONS_NORMAL=stations.NORMAL,
        TOWN_RECORD_YEARS=town_record.YEARS,
    )
    return environment


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def inline(png: bytes) -> str:
    """A picture as a URL that needs no request."""
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
