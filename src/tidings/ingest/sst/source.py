"""Where SST comes from: a file, a folder, a URL, or the providers with their fallbacks."""

import logging
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from tidings.concepts.months import Month
from tidings.errors import InputError, TidingsError
from tidings.ingest import download
from tidings.ingest.addresses import PSL_FILE_PATH, PSL_SUBSET_PATH, Addresses
from tidings.ingest.records import SstMonth, SstRecord
from tidings.ingest.sst.files import SstFiles
from tidings.ingest.sst.products import credit
from tidings.ingest.sst.providers import Providers
from tidings.progress import progress
from tidings.urls import is_url, public_name

log = logging.getLogger(__name__)
SAMPLE = Path(__file__).parent / "sample" / "ersst_4deg_2021-2022.nc"


def open_source(
    source: str | None, addresses: Addresses, cache: Path, known: Mapping[str, Month] | None = None
) -> SstFiles | Providers:
    """A named source stands alone: it never falls back to the providers. `known` is as for SstFiles."""
    if source is not None:
        if not is_url(source):
            return SstFiles(download.local_copy(source, cache), known=known)
        source = source.strip()
        if "/ncss/" in source:
            addresses = Addresses(source, (), "")
        elif not urlsplit(public_name(source)).path.strip("/"):  # a mirror of PSL's host
            root = source.rstrip("/")
            addresses = Addresses(root + PSL_SUBSET_PATH, (root + PSL_FILE_PATH,), "")
        else:
            addresses = Addresses("", (source,), "")
    return Providers(addresses, cache, known)


def read_record(source: SstFiles | Providers, first: Month, last: Month | None) -> SstRecord:
    """The months to train on. Bad months are left out, with a warning, while they are few."""
    held = source.whole_file() if isinstance(source, Providers) else source
    wanted = [month for month in held.months() if first <= month <= (last or Month.current().plus(-1))]
    results = list(progress(held.read(wanted), "Reading SST", len(wanted)))
    good = [result for result in results if isinstance(result, SstMonth)]
    bad = [result for result in results if isinstance(result, TidingsError)]
    if len(bad) > 0.02 * len(results):
        raise InputError(f"{len(bad)} of {len(results)} SST months are unusable. The first: {bad[0]}")
    if not good:
        raise InputError(f"{held.name} has no months from {first} to {last or 'now'}.")
    for error in bad:
        log.warning("Left out %s", error)
    products = tuple(dict.fromkeys(product for month in good for product in month.products))
    return SstRecord(
        months=np.array([month.month for month in good]),
        values=np.stack([month.values for month in good]),
        products=products,
        title=", continued with ".join(products) or Path(held.name).name,
        terms=credit(products),
    )
