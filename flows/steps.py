"""A step as a Prefect task."""

import logging
from collections.abc import Callable
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from tidings.errors import NotPublishedError, UnavailableError

# One short retry: downloads retry by themselves, runs take turns, and the next poll tries everything again.
RETRY_SECONDS: list[float] = [15]
logging.getLogger("tidings").setLevel(logging.INFO)


def _may_pass(task: Any, run: Any, state: State[Any]) -> bool:
    """Bad input stays bad, so only an outage is worth another try."""
    return isinstance(state.data, UnavailableError)


def as_task[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Never cached: the store decides what is already done. 'Not out yet' completes the task."""

    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        results: list[T | NotPublishedError] = []

        # Arguments and result stay in the closure, where Prefect neither walks, copies nor records them.
        @task(
            name=function.__name__.replace("_", "-"),
            retries=len(RETRY_SECONDS),
            retry_delay_seconds=RETRY_SECONDS,
            retry_condition_fn=_may_pass,
            cache_policy=NO_CACHE,
            persist_result=False,
        )
        def attempt() -> None:
            try:
                results.append(function(*args, **kwargs))
            except NotPublishedError as absent:
                results.append(absent)

        attempt()
        if isinstance(results[0], NotPublishedError):
            raise results[0]
        return results[0]

    return run
