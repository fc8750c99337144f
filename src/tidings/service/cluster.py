"""Where batches run: in this process, or on the Dask cluster that the settings name."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from tidings.errors import UnavailableError, require_extra
from tidings.store.home import Home

# The paper's recipe spends its time in Python, where a second thread would only wait.
REFIT_THREADS = {"outlook": 2, "paper": 1}


@contextmanager
def workers(home: Home, *, threads: int = 1) -> Iterator[Callable[..., Iterable[Any]]]:
    """Yield a function like `map`: results come in order, and only a few wait in memory.

    Without a cluster, more than one of `threads` starts every item at once, which suits a few refits.
    """
    address = home.settings.dask
    if not address:
        with ThreadPoolExecutor(threads) as pool:
            yield map if threads == 1 else pool.map
        return
    require_extra("dask", "The setting `dask`")
    from distributed import Client

    try:
        local = address.lower() == "local"
        client = (
            Client(threads_per_worker=1, dashboard_address=None, host="127.0.0.1")
            if local
            else Client(address)
        )
    except (OSError, ValueError) as error:
        raise UnavailableError(f"The Dask scheduler at {address} did not answer.") from error

    def on_cluster(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        (shared,) = client.scatter([function], hash=False)
        pending: deque[Any] = deque()
        for item in items:
            pending.append(client.submit(operator.call, shared, item, pure=False))
            if len(pending) > 2 * len(client.nthreads()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    with client:
        yield on_cluster
