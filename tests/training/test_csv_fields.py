"""Whole columns give the text that Python's own formatting gives."""

import numpy as np
import pytest

from tidings.training import csv_fields


@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_numbers_of_every_size(decimals):
    random = np.random.default_rng(0)
    numbers = random.normal(size=2000) * 10.0 ** random.integers(-8, 7, 2000)
    numbers = np.append(numbers, [0, -0.0, 1, -10, 100, 0.9999999, np.nan])
    names = random.choice(["Oslo", "São Paulo", '"a, b"', "東京"], numbers.size)
    lines = csv_fields.as_lines([csv_fields.of_text(names), csv_fields.of_numbers(numbers, decimals)])
    assert lines.decode().splitlines() == [
        f"{name},{'' if np.isnan(number) else format(number, f'z.{decimals}f')}"
        for name, number in zip(names, numbers, strict=True)
    ]


def test_no_rows():
    assert csv_fields.as_lines([csv_fields.of_text([]), csv_fields.of_numbers(np.empty(0), 6)]) == b""
