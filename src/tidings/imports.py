"""Modules that our libraries import wherever they are installed, and that no command needs."""

import sys

_NEEDLESS = (
    "triton",  # torch's compiler for GPUs prints a list of leaks at exit
    "dask.array",  # xarray looks for these two, which adds a fifth to the time and memory of a forecast
    "dask.distributed",
)


def bar_needless_imports() -> None:
    """Only for a process that Tidings has started. The libraries then take them to be absent."""
    for name in _NEEDLESS:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
