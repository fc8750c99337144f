"""COBE-SST2 from its providers, with their fallbacks."""

import logging
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import requests

from tidings.concepts import months as calendar
from tidings.concepts.months import Month
from tidings.errors import InputError, NotPublishedError, TidingsError, UnavailableError
from tidings.ingest import download
from tidings.ingest.addresses import Addresses
from tidings.ingest.records import SstMonth, fetch_month
from tidings.ingest.sst.files import SstFiles
from tidings.urls import public_name

log = logging.getLogger(__name__)
# Past this many months, one whole file is kinder to PSL than a burst of subsets.
MOST_SUBSETS = 24
MONTHS_SOUGHT = 4
# After this many months in a row with no host answering, the rest of a batch is not asked for.
OUTAGE_AFTER = 3
MAX_REPLY_BYTES = 2**26
# THREDDS answers 400 to any faulty request. Only this text means that the month is not there.
_OUT_OF_RANGE = re.compile(r"does not intersect actual time range(?:\s*\S+ - (\d{4}-\d\d))?")
type Route = tuple[Callable[[str, Month], SstMonth], str]


class Providers:
    """PSL's subset service, then its whole file on each host, then JMA. An empty address is skipped."""

    def __init__(self, addresses: Addresses, cache: Path, known: Mapping[str, Month] | None = None) -> None:
        self._addresses = addresses
        self._cache = cache
        self._known = known
        self.refusals: list[str] = []
        self._files: dict[str, SstFiles] = {}
        self._found: dict[Month, SstMonth] = {}
        self._psl_newest: Month | None = None
        self._subset_newest: Month | None = None
        self._bulk: SstFiles | None = None
        self._last_route: Route = self._subset, addresses.subset

    def newest(self) -> Month:
        failure: TidingsError | None = None
        for age in range(1, MONTHS_SOUGHT + 1):
            month = Month.current().plus(-age)
            try:
                self._found[month] = self._fetch(month)
            except NotPublishedError as error:
                failure = error
            else:
                return month
        if self._psl_newest is None:
            raise NotPublishedError(
                f"None of the last {MONTHS_SOUGHT} months is out. {failure} Name a month."
            )
        return self._psl_newest

    def for_many(self, months: Sequence[Month]) -> Providers:
        if len(months) > MOST_SUBSETS and self._addresses.files:
            try:
                self._bulk = self.whole_file()
            except TidingsError as error:
                log.warning("%s Fetching month by month.", error)
        return self

    def read(self, months: Sequence[Month]) -> Iterator[SstMonth | TidingsError]:
        bulk = self._bulk.read(months) if self._bulk else map(self._found.get, months)
        outage: list[UnavailableError] = []
        for month, result in zip(months, bulk, strict=True):
            if not isinstance(result, SstMonth):
                try:
                    result = outage[-1] if len(outage) >= OUTAGE_AFTER else self._fetch(month)
                except TidingsError as error:
                    result = error
                outage = [*outage, result] if isinstance(result, UnavailableError) else []
            yield result

    def at_hand(self, months: Sequence[Month]) -> list[SstMonth]:
        if self._bulk:
            return self._bulk.at_hand(months)
        route, url = self._last_route
        found = []
        for month in months if url else ():
            try:
                found.append(route(url, month))
            except UnavailableError:
                break
            except TidingsError:
                continue
        return found

    def whole_file(self) -> SstFiles:
        errors = []
        for url in self._addresses.files:
            try:
                return self._file(url)
            except TidingsError as error:
                errors.append(str(error))
        raise UnavailableError(" ".join(errors) or "This needs the whole SST file, not the subset service.")

    def _routes(self, month: Month) -> Iterator[Route]:
        """Each is chosen once the one before has failed.

        A stalled PSL is not worth 550 MB while JMA may help.
        """
        untried = list(self._addresses.files)
        if month <= (self._subset_newest or month):
            yield self._subset, self._addresses.subset
        if month > (self._subset_newest or month):
            untried = []
        while untried and month <= (self._psl_newest or month):
            yield self._from_file, untried.pop(0)
        yield self._jma, self._addresses.jma
        for url in untried:  # one stalled file host does not speak for the other
            yield self._from_file, url

    def _fetch(self, month: Month) -> SstMonth:
        """Try each route. One that says 'not out yet' is believed until the month is overdue."""
        errors: list[TidingsError] = []
        for route, url in self._routes(month):
            if not url:
                continue
            try:
                found = route(url, month)
            except TidingsError as error:
                errors.append(error)
                is_awaited = calendar.now() < month.overdue and month >= (self._psl_newest or month)
                if isinstance(error, NotPublishedError) and is_awaited:
                    self._pass_over(errors)
                    raise
            else:
                for skipped in errors:
                    log.warning("%s Used %s instead.", skipped, found.source)
                self._pass_over(errors)
                self._last_route = route, url
                return found
        kinds = {type(error) for error in errors}
        causes = " ".join(map(str, errors)) or f"The newest month there is {self._psl_newest}."
        if InputError not in kinds and (NotPublishedError in kinds or month > (self._psl_newest or month)):
            raise NotPublishedError(f"SST for {month} is not out yet. {causes}")
        raise (InputError if kinds == {InputError} else UnavailableError)(
            f"No source gave usable SST. {causes}"
        )

    def _pass_over(self, errors: Sequence[TidingsError]) -> None:
        """Damaged input that no error will tell of."""
        self.refusals += [str(error) for error in errors if isinstance(error, InputError)]

    def _subset(self, url: str, month: Month) -> SstMonth:
        name = public_name(url)
        stamp = f"{month}-01T00:00:00Z"
        query = {"var": "sst", "time_start": stamp, "time_end": stamp, "accept": "netcdf"}
        with download.get(url, params=query, accept=(400,)) as reply:
            if reply.status_code == 200:
                return self._only_month(reply, name, month)
            out_of_range = _OUT_OF_RANGE.search(next(download.body(reply)).decode(errors="replace"))
        if not out_of_range:
            raise UnavailableError(f"{name} refused the request (HTTP 400), and not for lack of the month.")
        if out_of_range[1]:
            self._psl_newest = self._subset_newest = Month.parse(out_of_range[1])
        raise NotPublishedError(f"{name} does not have {month}.")

    def _jma(self, url: str, month: Month) -> SstMonth:
        url = f"{url.rstrip('/')}/{month.year}/cobe2_sst_glb_M{month.year}{month.number:02d}.txt"
        with download.get(url, accept=(404,)) as reply:
            if reply.status_code == 404:
                raise NotPublishedError(f"{public_name(url)} does not have {month} (HTTP 404).")
            return self._only_month(reply, public_name(url), month)

    def _only_month(self, reply: requests.Response, name: str, month: Month) -> SstMonth:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "reply"
            with path.open("wb") as file:
                for piece in download.body(reply):
                    if file.write(piece) + file.tell() > MAX_REPLY_BYTES:
                        raise InputError(f"{name} sent far more than one month.")
            held = SstFiles(path, name, self._known)
            if month not in held.months():
                raise InputError(f"{name} sent the wrong month: {held.months()[-1]}, not {month}.")
            return fetch_month(held, month)

    def _from_file(self, url: str, month: Month) -> SstMonth:
        held = self._file(url)
        self._psl_newest = max(held.newest(), self._psl_newest or held.newest())
        return fetch_month(held, month)

    def _file(self, url: str) -> SstFiles:
        if url not in self._files:
            name = public_name(url)

            def check(new: Path, cached: Path) -> None:
                SstFiles(new, name).months()

            held = SstFiles(download.local_copy(url, self._cache, check), name, self._known)
            held.months()
            self._files[url] = held
        return self._files[url]
