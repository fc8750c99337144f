"""The SST maps that a home trusts. They vouch for a new map, and for the observations of their months."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from tidings.concepts.messages import Message
from tidings.concepts.months import Month
from tidings.errors import InputError
from tidings.ingest.records import SstMonth, SstSource
from tidings.ingest.sst import continuity
from tidings.store import standing
from tidings.store.database import queries
from tidings.store.files import forecast_files
from tidings.store.home import Home
from tidings.store.standing import Revision

# Where the home has not stored them, this many months before a new one are read from the source.
MONTHS_LOOKED_BACK = 2


class SoundSst:
    """Those behind the current forecasts, and those that have passed `vet` since this was made."""

    def __init__(self, home: Home) -> None:
        self._load = cache(partial(forecast_files.load_sst, home))
        self._stored = defaultdict[Month, list[Revision]](list)
        for revision in queries.of_the_service(home.database):
            self._stored[revision.month].append(revision)
        self._vetted: dict[Month, np.ndarray] = {}
        self._unvetted: dict[Month, np.ndarray] = {}

    def look_back(self, source: SstSource, month: Month) -> None:
        """A new home has nothing to compare its first month with, so the source's earlier months stand in."""
        earlier = month.plus(-MONTHS_LOOKED_BACK).through(month - 1)
        wanted = [one for one in earlier if not (self._stored[one] or one in self._vetted | self._unvetted)]
        self._unvetted |= {sst.month: sst.values for sst in source.at_hand(wanted)}

    def vet(self, sst: SstMonth) -> SstMonth:
        """The map, with its `objection`. Months must be vetted in their order."""
        states = {one.state for one in self._stored[sst.month] if one.digest == sst.digest}
        objection = None if "issued" in states else self._objection(sst)
        if "issued" in states or not (objection or states):
            self._vetted[sst.month] = sst.values
        return replace(sst, objection=objection)

    def _objection(self, sst: SstMonth) -> Message | None:
        """Against the map that it revises, or else the last sound one: a held or withdrawn month is a gap."""
        for earlier in reversed(sst.month.plus(-continuity.LONGEST_GAP).through(sst.month)):
            if (values := self._sound(earlier)) is not None:
                return continuity.objection(sst.values, sst.month, values, earlier)
        # One of these may be the damaged one, so it is enough to follow from any.
        objections = [
            continuity.objection(sst.values, sst.month, values, earlier)
            for earlier, values in sorted(self._unvetted.items(), reverse=True)
            if 0 < sst.month - earlier <= continuity.LONGEST_GAP
        ]
        return objections[0] if objections and all(objections) else None

    def _sound(self, month: Month) -> np.ndarray | None:
        if month in self._vetted:
            return self._vetted[month]
        for revision in standing.edition(self._stored[month]):
            with suppress(InputError):  # a lost file is reported by `status`
                return self._load(revision)
        return None

    def witness(self, months: Sequence[Month]) -> dict[Month, np.ndarray]:
        maps = {month: self._sound(month) for month in months}
        maps = {month: self._unvetted.get(month) if sst is None else sst for month, sst in maps.items()}
        return {month: sst for month, sst in maps.items() if sst is not None}
