"""Where SST comes from: a file, a folder, a URL, or the providers with their fallbacks."""

import logging
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from tidings.errors import InputError, TidingsError
from tidings.ingest import download
from tidings.ingest.addresses import PSL_FILE_PATH, PSL_SUBSET_PATH, Addresses
from tidings.ingest.providers import Providers
from tidings.ingest.records import SstMonth, SstRecord
from tidings.ingest.sst_files import COBE2, OFFSET_HADISST, SstFiles
from tidings.months import Month
from tidings.progress import progress

log = logging.getLogger(__name__)
SAMPLE = Path(__file__).parent / "sample" / "hadisst_4deg_2021-2022.nc"
TERMS = {
    COBE2: "COBE-SST2: Japan Meteorological Agency (Hirahara et al. 2014), provided by NOAA PSL.",
    OFFSET_HADISST: "HadISST: Met Office Hadley Centre (Rayner et al. 2003), Crown copyright, "
    "Non-Commercial Government Licence.",
}


def open_source(source: str | None, addresses: Addresses, cache: Path) -> SstFiles | Providers:
    """A named source stands alone: it never falls back to the providers."""
    if source is None:
        return Providers(addresses, cache)
    if not download.is_url(source):
        return SstFiles(download.local_copy(source, cache))
    if "/ncss/" in source:
        return Providers(Addresses(source, (), ""), cache)
    if not urlsplit(source).path.strip("/"):  # a mirror of PSL's host
        root = source.rstrip("/")
        return Providers(Addresses(root + PSL_SUBSET_PATH, (root + PSL_FILE_PATH,), ""), cache)
    return Providers(Addresses("", (source,), ""), cache)


def read_record(source: SstFiles | Providers, first: Month, last: Month | None) -> SstRecord:
    """The months to train on. Bad months are left out, with a warning, while they are few."""
    held = source.whole_file() if isinstance(source, Providers) else source
    wanted = [month for month in held.months() if month >= first and (last is None or month <= last)]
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


def credit(products: Sequence[str]) -> str:
    return " ".join(TERMS[product] for product in products if product in TERMS)
