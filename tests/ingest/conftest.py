import io

import pandas as pd
import pytest


@pytest.fixture
def inspect(tidings, tmp_path):
    def run(content, *options, name="series.csv", fails=False):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tidings("inspect", tmp_path / name, *options, fails=fails)

    return run


@pytest.fixture
def series(inspect):
    return lambda *given, **named: pd.read_csv(
        io.StringIO(inspect(*given, "--format", "csv", **named).out), index_col="month"
    )
