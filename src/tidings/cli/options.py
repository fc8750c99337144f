"""What the commands have in common."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Work = Callable[[argparse.Namespace], int | None]


def command(commands: Commands, name: str, work: Work) -> argparse.ArgumentParser:
    """Declare a command, with the docstring of `work` as its help."""
    text = work.__doc__ or ""
    parser = commands.add_parser(name, help=text.partition("\n")[0], description=text)
    parser.add_argument(
        "--home",
        type=Path,
        metavar="DIR",
        help="the folder with the database, bulletins and tidings.toml "
        "(default: TIDINGS_HOME, or the user data folder)",
    )
    parser.set_defaults(work=work)
    return parser
