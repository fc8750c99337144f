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
from tidings.imports import bar_needless_imports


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

            processes.start_fork_server(arguments.workers_import)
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
    bar_needless_imports()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    code = main(may_start_processes=True)
    gc.freeze()
    return code
