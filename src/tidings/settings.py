"""tidings.toml. Secrets are not settings: the file names the environment variables that hold them."""

import difflib
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)

from tidings.concepts import periods, units
from tidings.concepts.months import OVERDUE_DAY, Month
from tidings.concepts.predictands import (
    DEGREE_DAYS,
    TEMPERATURE,
    USUAL_BASE,
    DegreeDays,
    Predictand,
    base_of,
    named,
    readable,
)
from tidings.concepts.rules import Rule
from tidings.concepts.thresholds import AmbiguousThresholdError, Typed, parse_chance
from tidings.errors import InputError, NotFoundError
from tidings.geography import towns
from tidings.geography.places import (
    NO_STATION,
    Place,
    by_name,
    cell_position,
    clean_name,
    name_key,
    named_place,
    parse_point,
)
from tidings.geography.site_files import MAX_SITES, read_places
from tidings.ingest.addresses import LIVE, Addresses
from tidings.ingest.declarations import LAST_HEADER_ROW, Layout, column_titles, date_columns

MAX_BYTES = 2**20
MAX_NOTE = 2000
MAX_SEASONS = 24
MAX_TRIGGERS = 1000
# The names of the shipped models, which their retrained successors keep.
_USUAL_MODELS = ("global", "rainfall")
LOGO_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
MAX_LOGO_PIXELS = 25_000_000
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _unit_letter(typed: Any) -> Any:
    word = re.sub(r"^(°|º|deg(rees)?)\s*", "", str(typed).strip().lower())
    return {"c": "C", "celsius": "C", "f": "F", "fahrenheit": "F"}.get(word, typed)


def split_address(typed: str) -> tuple[str, str]:
    """The name, if any, and the address in 'Doe, Jane <jane@example.org>'."""
    bare = r"[^\s@<>,;:()\"]+@[^\s@<>,;:()\"]+"
    match = re.fullmatch(rf"({bare})|(\"[^\"]*\"|[^<>]*?) *<({bare})>", typed.strip())
    if not match or not typed.strip().isprintable() or "=?" in (match[1] or match[3]):
        raise ValueError(f"{typed!r} is not one email address")
    return (match[2] or "").strip('"'), match[1] or match[3]


def _address(typed: str) -> str:
    split_address(typed)
    return typed


def _variable_name(typed: str) -> str:
    if not re.fullmatch(r"\$?[A-Za-z_]\w*", typed):
        raise ValueError("give the name of an environment variable that holds the URL, not the URL")
    return typed.lstrip("$")


def _unit_label(typed: str) -> str:
    units.named(typed)
    return typed


def _station(typed: Any) -> str | None:
    word = str(typed).strip().lower()
    if word in ("false", NO_STATION, "true"):
        return None if word == "true" else NO_STATION
    from tidings.geography import stations  # numpy is slow to import

    return stations.known_id(word)


def _degree_days(typed: Any) -> Any:
    if isinstance(typed, bool):
        return list(DEGREE_DAYS) if typed else []
    return [str(name).strip().lower() for name in _one_or_many(typed)]


def _one_or_many(typed: Any) -> Any:
    return typed if isinstance(typed, list | tuple) else [typed]


DisplayUnits = Annotated[Literal["C", "F"], BeforeValidator(_unit_letter)]
Email = Annotated[str, AfterValidator(_address)]
Name = Annotated[str, AfterValidator(clean_name)]
PredictandName = Annotated[str, AfterValidator(lambda typed: named(typed).name)]
YearMonth = Annotated[str, AfterValidator(lambda typed: str(Month.parse(typed)))]
Season = Annotated[
    periods.Window, PlainValidator(lambda typed: periods.season(str(typed)), json_schema_input_type=str)
]
Port = Annotated[int, Field(ge=1, le=65535)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, typed: Any) -> Any:
        if not isinstance(typed, dict):
            return typed
        fields = {key.lower().replace("-", "_"): value for key, value in typed.items()}
        if len(fields) < len(typed):
            raise ValueError("a setting is given twice, in different letter case")
        for key in fields.keys() - cls.model_fields.keys():
            raise ValueError(f"there is no setting {key!r}. {_suggestion(key, cls)}")
        return fields


def _suggestion(key: str, section: type[Section]) -> str:
    if "password" in key:
        return "The mail password belongs in the environment variable TIDINGS_SMTP_PASSWORD"
    if section is not Settings and key in Settings.model_fields:
        return "Move it to the top of the file, above the first [section]"
    known = list(section.model_fields)
    close = [name for name in known if key.startswith(name)] or difflib.get_close_matches(key, known, 1)
    return f"Did you mean {close[0]!r}?" if close else f"The settings here are {', '.join(known)}"


class Site(Section):
    """`normals` are the monthly normal temperatures, January first, in the file's units.

    `station` is the id of its weather station, or false for none.
    """

    name: Name
    lat: str | None = None
    lon: str | None = None
    normals: Annotated[tuple[float, ...], Field(min_length=12, max_length=12)] | None = None
    station: Annotated[str | None, BeforeValidator(_station)] = None

    @property
    def place(self) -> Place:
        if self.lat:
            return Place(self.name, parse_point(f"{self.lat}; {self.lon}"), station=self.station)
        return towns.located_if_clear(named_place(self.name))._replace(station=self.station)

    @model_validator(mode="after")
    def _has_a_position(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError(f"{self.name} needs both lat and lon")
        if self.place.country and self.station not in (None, NO_STATION):
            raise ValueError(
                f"{self.name} is a whole country, so it has no station. Give lat and lon for a town"
            )
        return self


class Group(Section):
    """`weights` are by the name of a site, town, country, region or series."""

    name: Name
    weights: Annotated[dict[Name, Annotated[float, Field(gt=0)]], Field(min_length=1, max_length=MAX_SITES)]


class Observations(Section):
    observed: str | None = None
    observed_units: Annotated[str, AfterValidator(_unit_label)] | None = None
    observed_variable: str | None = None
    observed_header_row: Annotated[int, Field(ge=1, le=LAST_HEADER_ROW)] | None = None
    observed_columns: Annotated[tuple[str, ...], BeforeValidator(column_titles)] = ()
    observed_date_column: Annotated[tuple[str, ...], BeforeValidator(date_columns)] = ()
    observed_site_column: str | None = None

    @property
    def layout(self) -> Layout:
        return Layout(
            self.observed_header_row,
            self.observed_columns,
            self.observed_date_column,
            self.observed_site_column,
        )


class PredictandSettings(Observations):
    enabled: bool = True
    guidance: Annotated[tuple[str, ...], BeforeValidator(_one_or_many)] = ()


class Sources(Observations):
    sst: str | None = None
    stations: str | None = None
    psl_subset: str = LIVE.subset
    psl_files: Annotated[tuple[str, ...], BeforeValidator(_one_or_many)] = LIVE.files
    jma: str = LIVE.jma

    @property
    def addresses(self) -> Addresses:
        return Addresses(self.psl_subset, self.psl_files, self.jma)


class Schedule(Section):
    cron: str = "17 6 * * *"
    timezone: str = "UTC"
    overdue_day: Annotated[int, Field(ge=1, le=28)] = OVERDUE_DAY
    observations_day: Annotated[int, Field(ge=1, le=28)] = 16
    retrain: bool = True
    approve: bool = False

    def check(self) -> None:
        """Ask Prefect whether it can keep this schedule.

        It is slow to import, so the default is not asked.
        """
        if self.model_fields_set.isdisjoint({"cron", "timezone"}):
            return
        from prefect.client.schemas.schedules import CronSchedule

        try:
            CronSchedule(cron=self.cron, timezone=self.timezone)
            ZoneInfo(self.timezone)
        except ValueError, KeyError:
            raise InputError(
                "[schedule] needs a cron line such as '17 6 * * *' and a time zone such as 'Europe/Oslo', "
                f"not {self.cron!r} and {self.timezone!r}."
            ) from None


class Mail(Section):
    host: str
    sender: Email
    port: Port | None = None
    security: Annotated[
        Literal["starttls", "tls", "none"] | None, BeforeValidator(lambda s: str(s).lower())
    ] = None
    username: str | None = None
    ca_file: str | None = None

    @model_validator(mode="after")
    def _private(self) -> Self:
        if self.security == "none" and self.host not in LOOPBACK:
            raise ValueError("security = 'none' is only for a mail server on this machine")
        return self


class Contact(Section):
    """An email address, or the environment variable that holds an apprise URL."""

    email: Email | None = None
    url_env: Annotated[str, AfterValidator(_variable_name)] | None = None

    @property
    def label(self) -> str:
        return split_address(self.email)[1].lower() if self.email else f"${self.url_env}"

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.email is None) == (self.url_env is None):
            raise ValueError("give either email or url_env")
        return self


class Recipient(Contact):
    sites: Annotated[tuple[Name, ...], BeforeValidator(_one_or_many)] = ()
    only_opportunities: bool = False
    pdf: bool = False
    units: DisplayUnits | None = None
    degree_days: Annotated[tuple[Literal["hdd", "cdd"], ...], BeforeValidator(_degree_days)] = ()


def _contact(typed: Any) -> Any:
    """Text is an email address, or else the name of a variable."""
    return (
        {"email" if "@" in typed and "://" not in typed else "url_env": typed}
        if isinstance(typed, str)
        else typed
    )


class Trigger(Section):
    """A rule to act on, and who is told when it fires. Its threshold is either `above` or `below`."""

    name: Name
    site: Name
    predictand: Annotated[str, AfterValidator(lambda typed: readable(typed).name)]
    season: Season
    above: str | None = None
    below: str | None = None
    actual: bool | None = None
    base: str | None = None
    chance: Annotated[float, BeforeValidator(lambda typed: parse_chance(str(typed)))]
    leads: Annotated[tuple[int, ...], BeforeValidator(_one_or_many), Field(min_length=1)]
    recipients: Annotated[
        tuple[Annotated[Contact, BeforeValidator(_contact)], ...], BeforeValidator(_one_or_many)
    ]

    @model_validator(mode="wrap")
    @classmethod
    def _refused_by_name(cls, typed: Any, validate: Callable[[Any], Self]) -> Self:
        names = (
            [value for key, value in typed.items() if key.lower() == "name"]
            if isinstance(typed, dict)
            else []
        )
        if not names:
            return validate(typed)
        with _naming_the_trigger(names[0]):
            return validate(typed)


@contextmanager
def _naming_the_trigger(name: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InputError(f"the trigger {name!r}: {_first_fault(error)}") from None
    except AmbiguousThresholdError as error:
        advice = 'For a temperature, add actual = true. For a departure, write its sign, in quotes: "+5".'
        raise InputError(f"the trigger {name!r}: {error.cause} {advice}") from None
    except InputError as error:
        raise InputError(f"the trigger {name!r}: {error.cause}") from None


class Issuer(Section):
    """`notes` are by SST month, so that none is repeated in a later bulletin."""

    name: Name = "Tidings"
    logo: str | None = None
    notes: dict[YearMonth, Annotated[str, Field(max_length=MAX_NOTE)]] = {}


class Settings(Section):
    units: DisplayUnits = "C"
    base: str = USUAL_BASE
    model: str | None = None
    database: str | None = None
    archive_url: str | None = None
    dask: str | None = None
    sites: Annotated[tuple[Site, ...], BeforeValidator(_one_or_many), Field(max_length=MAX_SITES)] = ()
    sites_file: str | None = None
    seasons: Annotated[tuple[Season, ...], BeforeValidator(_one_or_many), Field(max_length=MAX_SEASONS)] = ()
    regions: str | None = None
    name_field: str = "name"
    groups: Annotated[tuple[Group, ...], BeforeValidator(_one_or_many), Field(max_length=MAX_SITES)] = ()
    sources: Sources = Field(default_factory=Sources.model_construct)
    predictands: dict[PredictandName, PredictandSettings] = {}
    schedule: Schedule = Field(default_factory=Schedule.model_construct)
    issuer: Issuer = Field(default_factory=Issuer.model_construct)
    mail: Mail | None = None
    recipients: Annotated[tuple[Recipient, ...], BeforeValidator(_one_or_many)] = ()
    triggers: Annotated[
        tuple[Trigger, ...], BeforeValidator(_one_or_many), Field(max_length=MAX_TRIGGERS)
    ] = ()
    operator: Contact | None = None
    approver: Contact | None = None

    @property
    def places(self) -> list[Place]:
        return [site.place for site in self.sites]

    @property
    def group_places(self) -> list[Place]:
        """A member is one of the sites, or else a town or a country."""
        sites = by_name(self.places)

        def member(name: str) -> Place:
            return sites.get(name_key(name)) or towns.located_if_clear(named_place(name))

        return [
            Place(group.name, members=tuple((member(name), weight) for name, weight in group.weights.items()))
            for group in self.groups
        ]

    def degree_days(self, name: str, base: str | None = None) -> DegreeDays | None:
        """None for any other predictand."""
        if name in DEGREE_DAYS:
            return DegreeDays(DEGREE_DAYS[name], base_of(base or self.base, self.units))
        if base:
            raise InputError(f"Only degree days have a base, and {name} has none. Choose hdd or cdd.")
        return None

    def trigger(self, name: str) -> Trigger:
        for one in self.triggers:
            if name_key(one.name) == name_key(name):
                return one
        known = ", ".join(repr(one.name) for one in self.triggers[:10]) or "none"
        raise NotFoundError(f"There is no trigger {name!r}. tidings.toml has {known}.")

    def rule_of(self, trigger: Trigger) -> Rule:
        trigger.season.check_leads(trigger.leads)
        return Rule(
            trigger.site,
            trigger.season,
            Typed(trigger.above, trigger.below, trigger.actual).only(
                readable(trigger.predictand), self.units
            ),
            trigger.chance,
            tuple(sorted(set(trigger.leads))),
            self.degree_days(trigger.predictand, trigger.base),
        )

    @property
    def names_sources(self) -> bool:
        return bool(self.sources.model_fields_set or any(one.observed for one in self.predictands.values()))

    def guidance_of(self, predictand: Predictand) -> tuple[str, ...]:
        return self.predictands[predictand.name].guidance if predictand.name in self.predictands else ()

    def observations_of(self, predictand: Predictand) -> Observations:
        """Its own, or else those of [sources] if it is a temperature: one file may hold several of those."""
        own = self.predictands.get(predictand.name, Observations())
        if own.observed or predictand.units != TEMPERATURE.units:
            return own
        shared = self.sources.model_dump(include=set(Observations.model_fields))
        if predictand != TEMPERATURE:
            del shared["observed_variable"]
        return own.model_copy(update={key: getattr(own, key) or value for key, value in shared.items()})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        base_of(self.base, self.units)
        names = [name_key(site.name) for site in self.sites] + [name_key(group.name) for group in self.groups]
        listed = {
            "site": names,
            "recipient": [one.label for one in self.recipients],
            "trigger": [name_key(one.name) for one in self.triggers],
        }
        for kind, labels in listed.items():
            if len(set(labels)) < len(labels):
                raise ValueError(f"the {kind} {max(labels, key=labels.count)!r} is listed twice")
        for recipient in self.recipients:
            for name in recipient.sites:
                if self.sites and not self.regions and name_key(name) not in names:
                    raise ValueError(f"{recipient.label} asks for {name!r}, which is not among the [[sites]]")
        if not self.mail and any(
            one and one.email for one in (*self.recipients, self.operator, self.approver)
        ):
            raise ValueError("email addresses need a [mail] section, with host and sender")
        for trigger in self.triggers:
            with _naming_the_trigger(trigger.name):
                self.rule_of(trigger)
                if not self.mail and any(one.email for one in trigger.recipients):
                    raise InputError("Its email addresses need a [mail] section, with host and sender.")
        return self


def _with_listed_sites(typed: dict[str, Any], home: Path) -> dict[str, Any]:
    """The rows of `sites_file` follow the [[sites]]."""
    keys = {key.lower().replace("-", "_"): key for key in typed}
    sites = keys.get("sites", "sites")
    if isinstance(typed.get(sites), str):
        raise InputError(f"To take sites from a file, write sites_file = {typed[sites]!r}.")
    if "sites_file" not in keys:
        return typed
    places = read_places(home / Path(str(typed[keys["sites_file"]])).expanduser())
    listed = [
        {"name": name, "lat": f"{point[0]:f}", "lon": f"{point[1]:f}"} for name, point, *_ in places if point
    ]
    return typed | {sites: [*_one_or_many(typed.get(sites, [])), *listed]}


def _check_logo(path: Path, typed: str) -> None:
    from PIL import Image

    if not path.is_file():
        raise InputError(f"issuer logo: there is no file {typed!r}.")
    try:
        with Image.open(path, formats=LOGO_FORMATS) as picture:
            is_too_large = picture.width * picture.height > MAX_LOGO_PIXELS
    except Image.DecompressionBombError:
        is_too_large = True
    except OSError:
        raise InputError(f"issuer logo: {typed!r} is not a PNG, JPEG, GIF or WebP picture.") from None
    if is_too_large:
        raise InputError(f"issuer logo: {typed!r} has over 25 million pixels. Make it smaller.")


def _check_trigger_sites(settings: Settings, home: Path) -> None:
    """A region, or a series of the user's own model, may have any name. `status` checks those."""
    own_models = (
        folder for folder in home.glob("models/*") if folder.name.rpartition("-")[0] not in _USUAL_MODELS
    )
    if not settings.triggers or settings.regions or settings.model or any(own_models):
        return
    known = {name_key(site.name) for site in settings.sites} | {
        name_key(group.name) for group in settings.groups
    }
    for trigger in settings.triggers:
        place = named_place(trigger.site)
        if not (name_key(place.name) in known or place.country or cell_position(place.name)):
            with _naming_the_trigger(trigger.name):
                towns.located(place)


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    where = " ".join(f"no. {part + 1}" if isinstance(part, int) else part for part in fault["loc"])
    message = fault["msg"].removeprefix("Value error, ")
    return f"{where + ': ' if where else ''}{message}{'' if message[-1] == '?' else '.'}"


def read_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings.model_construct()
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, which is too large for settings.")
    try:
        typed = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        settings = Settings.model_validate(_with_listed_sites(typed, path.parent))
        if logo := settings.issuer.logo:
            _check_logo(path.parent / Path(logo).expanduser(), logo)
        if settings.regions and not (path.parent / Path(settings.regions).expanduser()).is_file():
            raise InputError(f"regions: there is no file {settings.regions!r}.")
        _check_trigger_sites(settings, path.parent)
        return settings
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, and numbers a decimal point."
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValidationError as error:
        raise InputError(f"{path}: {_first_fault(error)}") from None
