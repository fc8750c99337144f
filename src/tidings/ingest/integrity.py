"""Whether a file is whole, and is data at all."""

import gzip
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from tidings.errors import InputError
from tidings.files import NETCDF_LOCK

GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)


def damaged(name: str) -> InputError:
    return InputError(f"{name} is cut off or damaged. Download it again.")


def is_netcdf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4).startswith((b"CDF", b"\x89HDF"))


def refuse_non_data(path: Path, name: str) -> None:
    """Name the things that a failed download leaves behind."""
    with path.open("rb") as file:
        head = file.read(512).strip().lower()
    if not head:
        raise InputError(f"{name} is empty. Save or download it again.")
    if head.startswith(b"<") or b"<html" in head:
        raise InputError(f"{name} is an HTML page, not data. Download the file itself.")


@contextmanager
def open_netcdf(path: Path, name: str) -> Iterator[netCDF4.Dataset]:
    with NETCDF_LOCK:
        try:
            dataset = netCDF4.Dataset(path)
        except OSError as error:
            raise damaged(name) from error
        with dataset:
            if dataset.data_model.startswith("NETCDF3") and path.stat().st_size < _classic_size(dataset):
                raise damaged(name)
            yield dataset


def check_complete(path: Path, name: str) -> bool:
    """Refuse a netCDF or gzip file that is cut off.

    Returns False for any other format, which cannot show it.
    """
    if is_netcdf(path):
        with open_netcdf(path, name):
            return True
    try:
        with gzip.open(path) as packed:
            while packed.read(2**20):
                pass
    except gzip.BadGzipFile:
        return False
    except GZIP_ERRORS:
        raise damaged(name) from None
    return path.stat().st_size > 0


def _classic_size(dataset: netCDF4.Dataset) -> int:
    """The fewest bytes that the header promises. The library reads past the end of such a file as zeros."""

    def padded(size: int) -> int:
        return -(-size // 4) * 4

    def named(name: str) -> int:
        return 4 + padded(len(name.encode()))

    def attributes(owner: Any) -> int:
        return 8 + sum(
            named(key) + 8 + padded(len(value) if isinstance(value, str) else np.asarray(value).nbytes)
            for key, value in vars(owner).items()
        )

    size = 24 + sum(named(name) + 4 for name in dataset.dimensions) + attributes(dataset)
    for name, variable in dataset.variables.items():
        size += named(name) + 16 + 4 * variable.ndim + attributes(variable)
        size += math.prod(variable.shape) * variable.dtype.itemsize
    return size
