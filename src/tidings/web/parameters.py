"""What a URL can ask for. A form sends its empty fields too, and those count as not given."""

from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import AfterValidator, BaseModel, Field, model_validator

from tidings import predictands, windows
from tidings.forecast.sites import Site
from tidings.geography.places import Place, describe_point, parse_point
from tidings.months import Month
from tidings.publish.issue import Issue
from tidings.publish.overview import Layer
from tidings.service import lookup
from tidings.store import queries
from tidings.store.home import Home
from tidings.store.standing import Kind

Lead = Annotated[
    int,
    Field(ge=1, le=windows.LONGEST_LEAD, description="Months from the SST month to the middle of the period"),
]
YearMonth = Annotated[str | None, Field(description="An SST month, as YYYY-MM")]
Count = Annotated[int, Field(ge=1, le=10**6)]


def _home(request: Request) -> Home:
    home: Home = request.app.state.home
    return home


OpenHome = Annotated[Home, Depends(_home)]


class _Parameters(BaseModel):
    predictand: Annotated[str, AfterValidator(lambda name: predictands.named(name).name)] = (
        predictands.TEMPERATURE.name
    )
    window: Annotated[int, AfterValidator(lambda months: windows.of_length(months).months)] = Field(
        windows.SEASON.months, description="3 for seasons, or 1 for single months"
    )

    @model_validator(mode="before")
    @classmethod
    def _given(cls, typed: dict[str, object]) -> dict[str, object]:
        lists = {name: list(filter(None, value)) for name, value in typed.items() if isinstance(value, list)}
        return {name: value for name, value in typed.items() if value != ""} | lists


class View(_Parameters):
    """One month's forecast, perhaps for one place."""

    month: YearMonth = None
    revision: Count | None = None
    lead: Lead | None = None
    layer: Layer = "outlook"
    site: str | None = Field(None, description="A stored site's name")
    at: str | None = Field(None, description="A position, as LAT,LON", max_length=100)

    @property
    def sst_month(self) -> Month | None:
        return Month.parse(self.month) if self.month else None

    @property
    def place(self) -> Place | None:
        if self.at:
            point = parse_point(self.at)
            return Place(describe_point(*point), point)
        return Place(self.site) if self.site else None

    def issue(self, home: Home) -> Issue:
        return Issue(
            home, queries.shown(home.database, self.sst_month, self.revision, predictand=self.predictand)
        )

    def issue_at_place(self, home: Home) -> tuple[Issue, Site]:
        return lookup.issue_at(
            home, self.place, self.sst_month, self.revision, predictand=self.predictand, for_readers=True
        )

    def horizon(self, issue: Issue) -> windows.Horizon:
        return issue.horizon(windows.WINDOWS[self.window], self.lead)


class Selection(_Parameters):
    """The filters of `tidings forecasts`."""

    site: list[str] = Field([], max_length=1000)
    first: YearMonth = Field(None, alias="from")
    last: YearMonth = Field(None, alias="to")
    lead: list[Lead] = []
    opportunities: bool = False
    kind: Kind | None = None
    model: str | None = None
    all: bool = Field(False, description="Also the revisions that are not of record")
    current: bool = Field(False, description="The current revisions, in place of those of record")
    page: Count = Field(1, description="For the web pages; downloads are never paged")

    def filter(self, home: Home) -> queries.Filter:
        first, last = (Month.parse(end) if end else None for end in (self.first, self.last))
        where = queries.Filter(
            self.site,
            first,
            last,
            self.lead,
            self.opportunities,
            self.kind,
            self.model,
            all_revisions=self.all,
            current=self.current,
            predictand=self.predictand,
            window=self.window,
        )
        return lookup.resolved(home, where, folders=False)


ViewQuery = Annotated[View, Query()]
SelectionQuery = Annotated[Selection, Query()]
