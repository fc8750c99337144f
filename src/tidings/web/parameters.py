"""What a URL can ask for. A form sends its empty fields too, and those count as not given."""

import re
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import AfterValidator, BaseModel, Field, model_validator

from tidings.concepts import periods, predictands
from tidings.concepts.months import Month
from tidings.concepts.periods import MONTH, Horizon, Period, Window
from tidings.concepts.thresholds import Typed
from tidings.errors import NotFoundError
from tidings.forecast.sites import Site
from tidings.geography import countries, surroundings, towns
from tidings.geography.places import MAX_NAME, Place, by_name, name_key, parse_point
from tidings.publish.issue import Issue
from tidings.publish.overview import Layer
from tidings.reading import forecasts as reading
from tidings.reading import names
from tidings.store import registry
from tidings.store.database import queries
from tidings.store.home import Home
from tidings.store.standing import Kind
from tidings.web.rendering import stored_predictands

Lead = Annotated[
    int,
    Field(ge=1, le=periods.LONGEST_LEAD, description="Months from the SST month to the middle of the period"),
]
YearMonth = Annotated[str | None, Field(description="An SST month, as YYYY-MM")]
Count = Annotated[int, Field(ge=1, le=10**6)]


def _home(request: Request) -> Home:
    home: Home = request.app.state.home
    return home


OpenHome = Annotated[Home, Depends(_home)]


class _Parameters(BaseModel):
    predictand: Annotated[str, AfterValidator(lambda name: predictands.readable(name).name)] = (
        predictands.TEMPERATURE.name
    )
    window: str | None = Field(None, description="3 for seasons (the default), or 1 for single months")
    season: str | None = Field(None, description="In place of window: a named season, such as Jun-Sep")

    base: str | None = Field(None, description="Of degree days (hdd, cdd), as 18C or 65F", max_length=40)
    above: str | None = Field(
        None, description="Adds the chance of a value above this: p80, 120%, 300mm or +1C", max_length=40
    )
    below: str | None = Field(
        None, description="Adds the chance of a value below this, likewise", max_length=40
    )
    actual: bool | None = Field(None, description="True for a temperature, false for a departure from normal")

    @property
    def asked(self) -> reading.Asked:
        return reading.Asked(self.predictand, self.base, Typed(self.above, self.below, self.actual))

    @property
    def chosen_window(self) -> Window | None:
        """A form's one list of periods sends a named season as `window`."""
        if self.season:
            return periods.season(self.season)
        return periods.window(self.window) if self.window else None

    @model_validator(mode="before")
    @classmethod
    def _given(cls, typed: dict[str, object]) -> dict[str, object]:
        lists = {name: list(filter(None, value)) for name, value in typed.items() if isinstance(value, list)}
        return {name: value for name, value in typed.items() if value != ""} | lists


def _looks_like_a_position(typed: str) -> bool:
    """It has digits, and no letters but those of the compass. Digits alone are the number of a station."""
    has_other_letters = re.search(r"[^\W\d_NSEWnsewº]", typed)
    return bool(re.search(r"\d", typed)) and not has_other_letters and not typed.strip().isdigit()


class View(_Parameters):
    """One month's forecast, perhaps for one place."""

    month: YearMonth = None
    revision: Count | None = None
    model: str | None = Field(None, description="In place of revision: a model's id, such as that of a trial")
    of_record: bool = Field(False, description="The revision that is scored, in place of the current one")
    lead: Lead | None = None
    period: str | None = Field(
        None, description="In place of window and lead: a month as 2022-07, or a season as 2022-07/2022-09"
    )
    layer: Layer = "outlook"
    by_season: bool = Field(False, description="For skill: RPSS, ROC area and correlation, by season")
    site: str | None = Field(None, description="The name of a site, a country or a town", max_length=MAX_NAME)
    at: str | None = Field(None, description="A position, as LAT,LON", max_length=MAX_NAME)
    town: int | None = Field(None, description="A town's number in GeoNames", ge=1, le=10**9)
    country: str | None = Field(None, description="A country's code in ISO 3166", max_length=3)

    @property
    def sst_month(self) -> Month | None:
        return Month.parse(self.month) if self.month else None

    @property
    def place(self) -> Place | None:
        if self.town:
            town = towns.with_id(self.town)
            return Place(town.label, town.point)
        if self.country:
            if not (country := countries.named(self.country)):
                raise NotFoundError(f"There is no country {self.country!r}.")
            return Place(country.name, None, country.code)
        if self.at and _looks_like_a_position(self.at):
            point = parse_point(self.at)
            return Place(surroundings.title(point), point)
        return Place(name) if (name := self.site or self.at) else None

    def choice(self, *, or_earlier: bool = True) -> reading.Choice:
        """A page can say that it shows an earlier month than the newest. A download cannot."""
        return reading.Choice(
            self.sst_month,
            predictands.named(self.predictand).name,
            self.revision,
            of_record=self.of_record,
            for_readers=True,
            or_earlier=or_earlier,
        )

    @property
    def as_stored(self) -> View:
        """For what can give degree days: the view of the temperature that they follow from."""
        return self.model_copy(update={"predictand": predictands.stored_as(self.predictand).name})

    def issue(self, home: Home, *, or_earlier: bool = True) -> Issue:
        return reading.issue(home, self.choice(or_earlier=or_earlier))

    def issue_at_place(self, home: Home, *, or_earlier: bool = True) -> tuple[Issue, Site]:
        place = self.place
        if place and place.country:
            namesake = by_name(queries.places(home.database)).get(name_key(place.name), place)
            place = place if namesake.country else place._replace(name=f"{place.name} (the country)")
        return reading.issue_at(home, self.choice(or_earlier=or_earlier), place, look_up=not self.country)

    @property
    def asked_period(self) -> Period | None:
        """The model may lack it."""
        return Period.parse(self.period) if self.period else None

    def horizon(self, issue: Issue) -> Horizon:
        """The one that the model has which comes closest to that asked for."""
        if not (period := self.asked_period):
            return issue.horizon(self.chosen_window, self.lead)
        asked = Horizon.of(period, issue.revision.month)
        return issue.horizon(
            issue.window_of(asked) if asked in issue.horizons else Window(period.months), max(asked.lead, 1)
        )

    def exact_horizon(self, issue: Issue) -> Horizon:
        """For a download, in which another period must not stand in for the one that was asked for."""
        if not (period := self.asked_period):
            return issue.exact_horizon(self.chosen_window, self.lead)
        asked = Horizon.of(period, issue.revision.month)
        return issue.exact_horizon(issue.window_of(asked), asked.lead)

    def window_in(self, issue: Issue) -> Window:
        """For a download of all of a window's leads."""
        return self.chosen_window or issue.window_of(self.exact_horizon(issue))


def _end(typed: str | None, number: int) -> Month | None:
    """A year alone stands for its month with this number."""
    if typed and re.fullmatch(r"\s*[1-8]\d{3}\s*", typed):
        return Month.of(int(typed), number)
    return Month.parse(typed) if typed else None


class Selection(_Parameters):
    """The filters of `tidings forecasts`."""

    site: list[str] = Field([], max_length=1000)
    first: YearMonth = Field(None, alias="from")
    last: YearMonth = Field(None, alias="to")
    lead: list[Lead] = []
    opportunities: bool = False
    kind: Kind | None = None
    model: str | None = None
    all: bool = Field(False, description="Every revision, with trials and withdrawn ones")
    current: bool = Field(False, description="Only issued forecasts: none that is held, and no trial")
    of_record: bool = Field(False, description="The revisions that are scored, in place of the current ones")
    time_of_year: int | None = Field(
        None, description="The month at the period's middle, from 1", ge=1, le=12
    )
    page: Count = Field(1, description="For the web pages; downloads are never paged")

    def filter(self, home: Home) -> queries.Filter:
        where = queries.Filter(
            self.site,
            _end(self.first, 1),
            _end(self.last, 12),
            self.lead,
            self.opportunities,
            self.kind,
            self.model,
            all_revisions=self.all,
            current=self.current,
            of_record=self.of_record,
            predictand=self.predictand,
            window=self.chosen_window,
        )
        where = names.resolved(home, where, folders=False)
        if self.time_of_year and where.window and not where.window.is_named:
            return replace(where, window=Period.centred(self.time_of_year + 11, where.window.months).season)
        return where


def _with_a_stored_predictand[P: _Parameters](request: Request, home: Home, asked: P) -> P:
    """A page that names no predictand shows temperature, unless the home has only others."""
    if request.query_params.get("predictand") or request.url.path.startswith("/api/"):
        return asked
    first = next((name for name, _ in stored_predictands(home)), asked.predictand)
    return asked.model_copy(update={"predictand": first})


def _view(request: Request, home: OpenHome, asked: Annotated[View, Query()]) -> View:
    view = _with_a_stored_predictand(request, home, asked)
    if not view.model or view.revision:
        return view
    (revision,) = reading.revisions(home, replace(view.as_stored.choice(), model=view.model), folders=False)
    is_derived = (
        view.predictand in predictands.DEGREE_DAYS and revision.predictand == view.as_stored.predictand
    )
    predictand = view.predictand if is_derived else revision.predictand
    return view.model_copy(
        update={"month": str(revision.month), "revision": revision.number, "predictand": predictand}
    )


def _selection(request: Request, home: OpenHome, asked: Annotated[Selection, Query()]) -> Selection:
    """A form sends the model and the lead that it had, even if the quantity or the periods have changed."""
    selection = _with_a_stored_predictand(request, home, asked)
    if of_the_model := {row.predictand for row in registry.named(home, selection.model or "")}:
        if not request.query_params.get("predictand"):
            selection = selection.model_copy(update={"predictand": max(of_the_model)})
        elif predictands.stored_as(selection.predictand).name not in of_the_model:
            selection = selection.model_copy(update={"model": None})
    is_a_page = not request.url.path.startswith("/api/")
    if is_a_page and selection.window == MONTH.key:
        selection = selection.model_copy(
            update={"lead": [lead for lead in selection.lead if lead in MONTH.leads]}
        )
    return selection


ViewQuery = Annotated[View, Depends(_view)]
SelectionQuery = Annotated[Selection, Depends(_selection)]
