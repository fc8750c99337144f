"""What a URL can ask for. A form sends its empty fields too, and those count as not given."""

from typing import Annotated, Literal

from fastapi import Depends, Query, Request
from pydantic import BaseModel, Field, model_validator

from tidings.geography.places import Place, describe_point, parse_point
from tidings.months import HEADLINE_LEAD, LEADS, Month
from tidings.service import lookup
from tidings.store import queries
from tidings.store.home import Home
from tidings.store.standing import Kind

Lead = Annotated[int, Field(ge=LEADS[0], le=LEADS[-1], description="Months from the SST month to mid-season")]
YearMonth = Annotated[str | None, Field(description="An SST month, as YYYY-MM")]
Count = Annotated[int, Field(ge=1, le=10**6)]


def _home(request: Request) -> Home:
    home: Home = request.app.state.home
    return home


OpenHome = Annotated[Home, Depends(_home)]


class _Parameters(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _given(cls, typed: dict[str, object]) -> dict[str, object]:
        lists = {name: list(filter(None, value)) for name, value in typed.items() if isinstance(value, list)}
        return {name: value for name, value in typed.items() if value != ""} | lists


class View(_Parameters):
    """One month's forecast, perhaps for one place."""

    month: YearMonth = None
    revision: Count | None = None
    lead: Lead = HEADLINE_LEAD
    layer: Literal["outlook", "ocean", "skill"] = "outlook"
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
        )
        return lookup.resolved(home, where, folders=False)


ViewQuery = Annotated[View, Query()]
SelectionQuery = Annotated[Selection, Query()]
