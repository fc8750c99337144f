"""A clear error for a port that is taken, before anything is started on it."""

import socket

from tidings.errors import InputError


def check_port(host: str, port: int, option: str) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another {option}."
        ) from None
