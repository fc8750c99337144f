"""COBE-SST2 from its providers, with their fallbacks."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tidings import months as calendar
from tidings.errors import InputError, NotPublishedError, TidingsError, UnavailableError
from tidings.ingest import download
from tidings.ingest.addresses import Addresses
from tidings.ingest.records import SstMonth, fetch_month
from tidings.ingest.sst_files import SstFiles
from tidings.months import Month

log = logging.getLogger(__name__)
# Past this many months, one whole file is kinder to PSL than a burst of subsets.
MOST_SUBSETS = 24
MONTHS_SOUGHT = 4
# After this many months in a row with no host answering, the rest of a batch is not asked for.
OUTAGE_AFTER = 3
MAX_REPLY_BYTES = 2**26


class Providers:
    """PSL's subset service, then its whole file on each host, then JMA. An empty address is skipped."""

    def __init__(self, addresses: Addresses, cache: Path) -> None:
        self._addresses, self._cache = addresses, cache
        self._files: dict[str, SstFiles] = {}
        self._found: dict[Month, SstMonth] = {}
        self._psl_newest: Month | None = None
        self._subset_newest: Month | None = None
        self._bulk: SstFiles | None = None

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

    def for_many(self, months: Sequence[Month]) -> "Providers":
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

    def whole_file(self) -> SstFiles:
        errors = []
        for url in self._addresses.files:
            try:
                return self._file(url)
            except TidingsError as error:
                errors.append(str(error))
        raise UnavailableError(" ".join(errors) or "This needs the whole SST file, not the subset service.")

    def _fetch(self, month: Month) -> SstMonth:
        """Try each route. One that says 'not out yet' is believed until the month is overdue."""
        routes = [(self._subset, self._addresses.subset)]
        routes += [(self._from_file, url) for url in self._addresses.files]
        routes += [(self._jma, self._addresses.jma)]
        errors: list[TidingsError] = []
        for route, url in routes:
            psl_lacks_it = month > (
                self._subset_newest or month
            )  # one stalled file host does not speak for the other
            if not url or (route != self._jma and psl_lacks_it):
                continue
            try:
                found = route(url, month)
            except TidingsError as error:
                errors.append(error)
                skipped_over = month < (self._psl_newest or month)
                if (
                    isinstance(error, NotPublishedError)
                    and calendar.now() < month.overdue
                    and not skipped_over
                ):
                    raise
            else:
                for skipped in errors:
                    log.warning("%s Used %s instead.", skipped, found.source)
                return found
        kinds = {type(error) for error in errors}
        causes = " ".join(map(str, errors)) or f"The newest month there is {self._psl_newest}."
        if InputError not in kinds and (NotPublishedError in kinds or psl_lacks_it):
            raise NotPublishedError(f"SST for {month} is not out yet. {causes}")
        raise (InputError if kinds == {InputError} else UnavailableError)(
            f"No source gave usable SST. {causes}"
        )

    def _subset(self, url: str, month: Month) -> SstMonth:
        stamp = f"{month}-01T00:00:00Z"
        query = {"var": "sst", "time_start": stamp, "time_end": stamp, "accept": "netcdf"}
        return self._reply(url, month, query, absent=400)

    def _jma(self, url: str, month: Month) -> SstMonth:
        name = f"{month.year}/cobe2_sst_glb_M{month.year}{month.number:02d}.txt"
        return self._reply(f"{url.rstrip('/')}/{name}", month, None, absent=404)

    def _reply(self, url: str, month: Month, query: dict[str, str] | None, absent: int) -> SstMonth:
        name = download.public_name(url)
        with (
            download.get(url, params=query, accept=(absent,)) as reply,
            tempfile.TemporaryDirectory() as scratch,
        ):
            if reply.status_code == absent:
                raise NotPublishedError(f"{name} does not have {month} (HTTP {absent}).")
            path = Path(scratch) / "reply"
            with path.open("wb") as file:
                for chunk in reply.iter_content(download.CHUNK_BYTES):
                    if file.write(chunk) + file.tell() > MAX_REPLY_BYTES:
                        raise InputError(f"{name} sent far more than one month.")
            held = SstFiles(path, name)
            if (sent := held.newest()) != month and month not in held.months():
                if query and sent < month:  # the subset service answers with its nearest month
                    self._psl_newest = self._subset_newest = sent
                    raise NotPublishedError(f"{name} does not have {month}: it sent {sent}.")
                raise InputError(f"{name} sent the wrong month: {sent}, not {month}.")
            return fetch_month(held, month)

    def _from_file(self, url: str, month: Month) -> SstMonth:
        held = self._file(url)
        self._psl_newest = max(held.newest(), self._psl_newest or held.newest())
        return fetch_month(held, month)

    def _file(self, url: str) -> SstFiles:
        if url not in self._files:
            held = SstFiles(download.local_copy(url, self._cache), download.public_name(url))
            held.months()
            self._files[url] = held
        return self._files[url]
