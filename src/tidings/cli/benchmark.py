"""`tidings benchmark`."""

from tidings.cli.options import Commands


def declare(commands: Commands) -> None:
    pass
