"""The observations that forecasts used, as they stood at the time, since their source may later revise them.

A file is named by its content, and is shared by all the months that one job forecast from it.
"""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from tidings import files
from tidings.concepts import units
from tidings.concepts.months import Month
from tidings.forecast import cf, recent
from tidings.forecast.model import Model
from tidings.ingest.records import Observed
from tidings.store.home import Home


@dataclass(frozen=True)
class Snapshot:
    model_id: str
    observed: Observed

    @classmethod
    def of(cls, model: Model, observed: Observed, first: Month, last: Month) -> Snapshot:
        """What the SST months from `first` to `last` may see, at the precision at which it is stored."""
        months = recent.months_seen(first, last)
        values = observed.at(months).astype(np.float32).astype(float)
        return cls(model.card.id, replace(observed, months=months, values=values))

    @cached_property
    def path(self) -> str:
        digest = hashlib.sha256(np.nan_to_num(self.observed.values, nan=-999).tobytes()).hexdigest()
        return f"recent/{self.model_id}/{Month(self.observed.months[-1])}_{digest[:12]}.nc"

    def save(self, home: Home) -> None:
        if not (home.path / self.path).exists():
            observed = self.observed
            table = xr.Dataset({"recent": (("centre", "site"), observed.values)}, {"centre": observed.months})
            described = cf.as_cf(
                table, observed.domain, observed.predictand, title=observed.title, license=observed.terms
            )
            files.write(home.path / self.path, cf.encode(described))


def load(home: Home, model: Model, path: str) -> Observed:
    stored = cf.load(home.path / path)
    said = model.card.observed
    values = cf.at_sites(stored, "recent", model.domain).astype(float)
    return Observed(
        predictand=model.card.quantity,
        months=cf.months_of(stored["time"].values),
        values=values,
        domain=model.domain,
        offset=np.full((12, len(model.sites)), np.nan),
        unit=units.named(model.card.quantity.units),
        product=said.products[0],
        title=stored.attrs["title"],
        terms=said.terms,
    )
