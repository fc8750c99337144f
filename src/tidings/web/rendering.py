"""What every page shares. Each view is a plain URL, and works without scripts."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse

from tidings.concepts.months import Month
from tidings.concepts.periods import MONTH, SEASON
from tidings.concepts.predictands import PREDICTANDS
from tidings.concepts.thresholds import AmbiguousThresholdError
from tidings.errors import InputError, ModelError
from tidings.forecast.card import read_card
from tidings.publish import pages
from tidings.store import registry
from tidings.store.database import queries
from tidings.store.home import Home


def url(path: str, /, **parameters: Any) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value}, doseq=True, safe=",/")
    return f"{path}?{query}" if query else path


def page(request: Request, name: str, status: int = 200, **context: Any) -> HTMLResponse:
    home: Home = request.app.state.home
    typed = request.query_params
    asked = {key: [value for value in typed.getlist(key) if value] for key in typed}

    def here(path: str = request.url.path, **changes: Any) -> str:
        """This view's parameters, with some changed."""
        return url(path, **(asked | changes))

    shared = {
        "url": url,
        "here": here,
        "typed": typed,
        "path": request.url.path,
        "sample": home.is_sample,
        "has_triggers": bool(home.settings.triggers),
        "issuer": home.settings.issuer,
        "units": home.settings.units,
    }
    return HTMLResponse(pages.render(f"web/{name}.html", **shared, **context), status)


def threshold_problem(error: InputError) -> str:
    """For beside a form."""
    is_unclear = isinstance(error, AmbiguousThresholdError)
    return f"{error.cause} Choose which you mean." if is_unclear else error.cause


def stored_predictands(home: Home) -> list[tuple[str, str]]:
    """Each one's name and title."""
    stored = {row.predictand for row in registry.listed(home)}
    return [(name, predictand.title) for name, predictand in PREDICTANDS.items() if name in stored]


def stored_months(home: Home) -> list[Month]:
    """Those in which readers are shown any predictand, the newest first."""
    names = [name for name, _ in stored_predictands(home)]
    return sorted(
        {month for name in names for month in queries.shown_months(home.database, name)}, reverse=True
    )


def stored_windows(home: Home) -> list[tuple[str, str]]:
    """Each one's key and title."""
    seasons = list(home.settings.seasons)
    for row in registry.listed(home):
        with suppress(ModelError):
            seasons += [window for window in read_card(home.models / row.id).windows if window.is_named]
    named = [(season.key, season.name) for season in dict.fromkeys(seasons)]
    return [(SEASON.key, "Seasons"), (MONTH.key, "Single months"), *named]
