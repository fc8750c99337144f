"""The pages of one month: the map with the sites, a place, and the bulletin."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from tidings.concepts.periods import RUNNING, Period
from tidings.concepts.predictands import DEGREE_DAYS, PREDICTANDS, Predictand
from tidings.errors import InputError, NotFoundError
from tidings.forecast import sites
from tidings.forecast.sites import Site
from tidings.geography import towns
from tidings.geography.places import Place, by_name, name_key
from tidings.publish import outlooks, pages, past_forecasts, site_records, stored_pages, trigger_accounts
from tidings.publish.bulletin import Bulletin
from tidings.publish.exports import tables
from tidings.publish.issue import Issue
from tidings.publish.outlooks import Outlook
from tidings.publish.overview import Overview, can_be_mapped
from tidings.publish.words import notices
from tidings.publish.words.notices import Notice
from tidings.reading.forecasts import Asked, newest_withdrawal, share_out
from tidings.store import standing
from tidings.store.database import events, queries
from tidings.store.home import Home
from tidings.store.standing import Revision
from tidings.web import search
from tidings.web.parameters import OpenHome, View, ViewQuery
from tidings.web.rendering import page, stored_months, stored_predictands, threshold_problem, url

router = APIRouter(include_in_schema=False)
MOST_SITES_LISTED = 200


def home_places(home: Home) -> list[Place]:
    """The configured sites, and then the others that have been named."""
    return list(by_name([*home.places, *queries.places(home.database)]).values())


def _period_choices(issue: Issue) -> dict[str, list[Period]]:
    choices = {"Named seasons": issue.named_seasons}
    for window in RUNNING:
        horizons = issue.model.horizons_from(issue.revision.month, window)
        choices[window.name.capitalize()] = [
            horizon for horizon in horizons if horizon not in issue.named_seasons
        ]
    return {title: list(map(issue.period, horizons)) for title, horizons in choices.items() if horizons}


def _month_view(issue: Issue, view: View) -> dict[str, Any]:
    """`fixed` holds the parameters that name just this forecast."""
    revision = issue.revision
    horizon = view.horizon(issue)
    database = issue.home.database
    if revision.trial:
        stored = queries.revisions(database, predictand=revision.predictand)
        months = [other.month for other in stored if other.model == revision.model]
    else:
        months = queries.shown_months(database, revision.predictand)
    period = issue.period(horizon)
    asked = view.asked_period
    return {
        "view": view,
        "revision": revision,
        "card": issue.model.card,
        "horizon": horizon,
        "period_name": period.name,
        "missing_period": asked and asked != period and asked.name,
        "periods": _period_choices(issue),
        "months": sorted({revision.month, *months}, reverse=True),
        "predictands": stored_predictands(issue.home),
        "fixed": {
            "month": str(revision.month),
            "predictand": revision.predictand,
            "revision": revision.number,
            "period": str(period),
        },
    }


def _withdrawn_since(home: Home, view: View, shown: Revision) -> list[Notice]:
    """For a page that was asked for the newest month, and shows an earlier one."""
    withdrawal = None if view.month else newest_withdrawal(home, view.predictand)
    if not withdrawal or withdrawal.month <= shown.month:
        return []
    what = PREDICTANDS[view.predictand].title.lower()
    title = f"The {what} outlook from the ocean of {withdrawal.month.name} was withdrawn."
    return [Notice(title, f"The reason: {str(withdrawal.reason).rstrip('.')}. This is an earlier one.")]


def _notices(home: Home, view: View, shown: Sequence[Revision]) -> list[Notice]:
    stored = queries.of_month(home.database, shown[0].month, predictand=None)
    withdrawals = events.withdrawals(events.of_month(home.database, shown[0].month))
    on_the_page = {revision.predictand for revision in shown}
    elsewhere = [event for event in withdrawals if event.predictand not in on_the_page]
    return [
        *_withdrawn_since(home, view, shown[0]),
        *notices.of_standing(shown, stored),
        *(Notice("", sentence) for sentence in notices.told(elsewhere, stored)),
        *notices.about(shown, is_sample=home.is_sample),
    ]


def _is_only_a_series(place: Place) -> bool:
    """Whether it has no position, and is not the ambiguous name of a town either."""
    return not (place.point or place.country or towns.meant_by(place.name)[1:])


def _why_uncovered(issue: Issue, place: Place) -> str:
    if _is_only_a_series(place):
        return "It is not among the series of this month’s models."
    try:
        sites.locate(issue.model, place)
    except InputError as error:
        return error.cause
    return ""


@router.get("/")
def front(request: Request, home: OpenHome, view: ViewQuery) -> HTMLResponse:
    if not queries.month_span(home.database):
        return page(request, "empty")
    issue = view.issue(home)
    places = home_places(home)
    stored = queries.of_month(home.database, issue.revision.month, predictand=view.predictand)
    newest_of_model = {revision.model: revision for revision in standing.for_readers(stored)[::-1]}
    models = standing.for_readers(list(newest_of_model.values()))
    trials = [Issue(home, revision) for revision in models if revision.trial and revision != issue.revision]
    covered, uncovered = share_out([issue, *trials], places[:MOST_SITES_LISTED])
    site_outlooks = [
        outlook
        for source, its_sites in covered
        for outlook in outlooks.of_sites(source, its_sites, view.horizon(source), with_past=False)
    ]
    overview = Overview(issue, view.horizon(issue)) if can_be_mapped(issue.model.domain) else None
    return page(
        request,
        "front",
        **_month_view(issue, view),
        outlooks=site_outlooks,
        uncovered=[
            (place.name, _why_uncovered(issue, place), _is_only_a_series(place)) for place in uncovered
        ],
        unlisted=len(places[MOST_SITES_LISTED:]),
        models=[revision for revision in models if revision.trial or revision == standing.current(stored)],
        overview=overview,
        triggers=trigger_accounts.accounts(home, view.sst_month),
        notices=_notices(home, view, [issue.revision]),
    )


def _other_predictands(home: Home, view: View, shown: Outlook) -> Iterator[Outlook]:
    month = shown.issue.revision.month
    period = str(shown.headline.forecast.period)
    for name, _ in stored_predictands(home):
        if name == shown.predictand.name:
            yield shown
            continue
        with suppress(InputError):
            other = view.model_copy(
                update={"predictand": name, "month": str(month), "revision": None, "period": period}
            )
            issue, site = other.issue_at_place(home)
            yield from outlooks.of_sites(issue, [site], other.horizon(issue), with_past=False)


def _first_that_covers(home: Home, view: View) -> tuple[View, Issue, Site]:
    """A place that has no record of the predictand that was asked for is shown with another."""
    try:
        return view, *view.issue_at_place(home)
    except InputError as error:
        asked = view.issue(home).revision  # a month that has no forecast is still an error
        if isinstance(error, NotFoundError):
            raise
        for name, _ in stored_predictands(home):
            other = view.model_copy(update={"predictand": name, "month": str(asked.month), "revision": None})
            with suppress(InputError):
                return other, *other.issue_at_place(home)
        raise


def _lacking(home: Home, shown: Sequence[Outlook]) -> list[Predictand]:
    """The month's predictands whose model has no forecast for the place."""
    revision = shown[0].issue.revision
    edition = standing.edition(queries.of_month(home.database, revision.month, predictand=None))
    had = {outlook.predictand.name for outlook in shown}
    return [PREDICTANDS[other.predictand] for other in edition if other.predictand not in had]


def _threshold_chances(outlook: Outlook, view: View) -> dict[str, Any]:
    """Each period with the chance of each threshold that is asked for, or why there is none."""
    issue = outlook.issue
    asked = Asked(issue.revision.predictand, thresholds=view.asked.thresholds)
    rows = outlooks.rows_at(issue, [outlook.site]).values() if view.above or view.below else []
    try:
        chances = list(tables.split(asked.table(issue.home, rows, asked.predictand)))
    except InputError as error:
        return {"chances": [], "threshold_problem": threshold_problem(error)}
    return {"chances": chances, "threshold_problem": None}


@router.get("/place")
def place(request: Request, home: OpenHome, view: ViewQuery) -> Response:
    if not queries.month_span(home.database):
        return page(request, "empty", 404)
    try:
        degree_days = [home.settings.degree_days(name, view.base) for name in DEGREE_DAYS]
        problem = None
    except InputError as error:
        degree_days = []
        problem = error.cause
    try:
        view, issue, site = _first_that_covers(home, view.as_stored)
    except towns.AmbiguousPlaceError:
        return RedirectResponse(
            url("/search", q=view.site or view.at, month=view.month, predictand=view.predictand), 303
        )
    stored = by_name(queries.places(home.database)).get(name_key(site.name))
    is_named = stored is not None and site.place.point in (None, stored.point)
    horizon = view.horizon(issue)
    (outlook,) = outlooks.of_sites(issue, [site], horizon)
    if not is_named:
        outlook.outcomes[:] = past_forecasts.verified(
            issue, site.place, horizon, site_records.RECENT_OUTCOMES
        )
    name = site.name.partition(",")[0].removesuffix(" (the country)")
    shown = list(_other_predictands(home, view, outlook))
    return page(
        request,
        "place",
        **_month_view(issue, view),
        notices=_notices(home, view, [other.issue.revision for other in shown]),
        outlook=outlook,
        outlooks=shown,
        lacking=_lacking(home, shown),
        **_threshold_chances(outlook, view),
        degree_days=degree_days,
        problem=problem,
        shared_name=name if search.namesakes(home, name)[1:] else None,
        region=towns.region_for(site.place),
        window=issue.window_of(horizon),
        usual_base=home.settings.base,
        is_named=is_named,
        point=next(iter(issue.points([site])), None),
    )


def _bulletins_revision(home: Home, view: View) -> Revision:
    """A bulletin carries every predictand, so with no revision named, any that stands answers for a month."""
    if view.revision:
        return queries.shown(home.database, view.sst_month, view.revision, predictand=view.predictand)
    published = [revision for revision in queries.of_the_service(home.database) if revision.is_published]
    issued = [revision for revision in published if revision.state == "issued"]
    month = view.sst_month or max((revision.month for revision in issued or published), default=None)
    of_the_month = [revision for revision in published if revision.month == month]
    if edition := standing.edition(of_the_month):
        return edition[0]
    if of_the_month:
        raise standing.why_not_shown(of_the_month)
    return queries.shown(home.database, view.sst_month, predictand=view.predictand)


@router.get("/bulletin")
def bulletin(home: OpenHome, view: ViewQuery) -> HTMLResponse:
    """As it was written. If there is none, or the settings have changed since, one is made and not saved."""
    revision = _bulletins_revision(home, view)
    month = revision.month
    stored = queries.of_month(home.database, month, predictand=None)
    edition = standing.edition(stored)
    carried = edition if revision in edition else [revision]
    written = stored_pages.at(home.bulletins / carried[0].bulletin, stored)
    if written and revision not in edition:
        carried = written.revisions
    if written and written.tells_of(carried) and written.follows_settings(home):
        content = written.text()
    else:
        issues = [Issue(home, part) for part in carried]
        places = [] if home.places or issues[0].model.domain.lists_its_series else home_places(home)
        if places and not any(sites.covered(issue.model, places) for issue in issues):
            raise NotFoundError(f"The forecast of {month} covers none of the sites.")
        content = Bulletin(issues, places).html()
    link = url("/bulletin", month=month) if edition else None
    histories = events.of_month(home.database, month)
    since = _withdrawn_since(home, view, revision)
    months = stored_months(home)
    links = pages.render(
        "web/bulletin_links.html",
        url=url,
        earlier=max((other for other in months if other < month), default=None),
        later=min((other for other in months if other > month), default=None),
    )
    marked = stored_pages.with_notice(content, carried, stored, histories, link, since)
    return HTMLResponse(stored_pages.with_links(marked, links))
