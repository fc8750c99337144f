"""Files that appear whole or not at all."""

import fcntl
import hashlib
import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# The netCDF library is not thread-safe, and web pages and flow tasks run in threads.
NETCDF_LOCK = threading.RLock()
# An unfinished download is kept this long, so that it can be resumed.
RESUMABLE_SECONDS = 7 * 24 * 3600


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place once written and flushed to disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with held(scratch):
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def held(path: Path) -> Iterator[None]:
    """Create a file, and mark it as in use. The system removes the mark if this process dies."""
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def remove_leftovers(folder: Path) -> None:
    """Delete the scratch files of processes that were killed, and downloads that nothing has resumed."""
    for path in folder.rglob("*.part"):
        with suppress(OSError):
            is_scratch = len(path.stem) == 33 and path.stem.startswith(".")
            is_download = path.relative_to(folder).parts[0] == "cache"
            abandoned = is_download and time.time() - path.stat().st_mtime > RESUMABLE_SECONDS
            if abandoned or (is_scratch and not is_held(path)):
                path.unlink()


def write(path: Path, content: bytes | str) -> None:
    """Write atomically. A file that already holds `content` is left untouched."""
    data = content.encode() if isinstance(content, str) else content
    if not (path.is_file() and path.read_bytes() == data):
        with replacing(path) as scratch:
            scratch.write_bytes(data)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
