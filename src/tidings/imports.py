"""Modules that our libraries import wherever they are installed, and that few commands need."""

import sys

# xarray looks for these, which adds a fifth to the time and memory of a forecast.
_DASK = ("dask.array", "dask.distributed", "distributed")
# torch looks for this compiler for GPUs, which prints a list of leaks at exit.
_TRITON = "triton"


def bar_needless_imports() -> None:
    """Only for a process that Tidings has started. The libraries then take them to be absent."""
    for name in (*_DASK, _TRITON):
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]


def allow_dask() -> None:
    """For the work that the settings give to a cluster."""
    for name in _DASK:
        if name in sys.modules and sys.modules[name] is None:
            del sys.modules[name]
