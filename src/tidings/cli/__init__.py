"""The command line. Each module declares its commands, and imports their work only when one runs."""

import argparse
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence

from tidings import __version__
from tidings.cli import backtesting, benchmark, forecasting, modelling, operating, options, showing
from tidings.errors import TidingsError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tidings",
        description="Seasonal temperature and rainfall forecasts that say when to trust them, and why.",
    )
    parser.add_argument("--version", action="version", version=f"tidings {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    options.home_option(parser)
    for module in (forecasting, showing, modelling, backtesting, benchmark, operating):
        module.declare(commands)
    return parser


def main(argv: Sequence[str] | None = None, *, may_start_processes: bool = False) -> int:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tidings").setLevel(logging.INFO)
    try:
        arguments = build_parser().parse_args(argv)
        if arguments.one_thread:
            # The matrices are small. Spinning BLAS threads gain little, and on a busy machine cost fivefold.
            os.environ.setdefault("OMP_NUM_THREADS", "1")
        if may_start_processes and arguments.workers_import:
            from tidings import processes

            # xarray imports dask.array where it is installed, and would do so in every worker.
            processes.start_fork_server([*arguments.workers_import, "dask.array"])
        return arguments.work(arguments) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (TidingsError, OSError) as error:
        print(f"tidings: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def entry() -> int:
    """The process's entry point. Imports make many long-lived objects, and sweeping them is wasted time."""
    gc.set_threshold(200_000)
    # torch's optimisers import this compiler for GPUs if they can, and it prints a list of leaks at exit.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    code = main(may_start_processes=True)
    gc.freeze()
    return code
