"""Where batches run: on this machine, or on the Dask cluster that the settings name."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from tidings import processes
from tidings.errors import UnavailableError, require_extra
from tidings.imports import allow_dask
from tidings.store.home import Home
from tidings.urls import public_name


def _in_order(submit: Callable[[Any], Any], items: Iterable[Any], ahead: int) -> Iterator[Any]:
    pending: deque[Any] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@contextmanager
def workers(home: Home, count: int = 1) -> Iterator[Callable[..., Iterable[Any]]]:
    """Yield a function like `map`: results come in order, and only a few wait in memory.

    Without a cluster, `count` workers run beside the caller, which is free to store each result. With none,
    the caller does the work, and so reuses its own memory.
    """
    address = home.settings.dask
    if not (address or count):
        yield map
        return
    if not address:
        with processes.pool(count) as pool:
            yield lambda function, items: _in_order(partial(pool.submit, function), items, count + 1)
        return
    allow_dask()
    require_extra("dask", "The setting `dask`")
    from distributed import Client

    try:
        if address.lower() == "local":
            client = Client(threads_per_worker=1, dashboard_address=None, host="127.0.0.1")
        else:
            client = Client(address)
    except OSError, ValueError:
        raise UnavailableError(f"The Dask scheduler at {public_name(address)} did not answer.") from None

    def on_cluster(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        (shared,) = client.scatter([function], hash=False)  # its records travel once, not with every item
        submit = partial(client.submit, operator.call, shared, pure=False)
        return _in_order(submit, items, 2 * len(client.nthreads()))

    with client:
        yield on_cluster
