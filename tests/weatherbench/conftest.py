import json

import pytest


@pytest.fixture
def benchmark(tidings, tmp_path, monkeypatch):
    """Run `tidings benchmark`. Keywords are options; those left out suit the generated fields."""
    monkeypatch.chdir(tmp_path)

    def run(data, *flags, fails=False, **options):
        options = {"variable": "z", "lead": "3d", "train": "2014-2015", "test": "2016"} | options
        typed = [f"--{key}={value}" for key, value in options.items()]
        return tidings("benchmark", data, *typed, *flags, fails=fails)

    return run


@pytest.fixture
def scores(benchmark):
    def not_json(constant):
        raise AssertionError(f"{constant} is not JSON")

    def run(data, *flags, **options):
        return json.loads(benchmark(data, "--json", *flags, **options).out, parse_constant=not_json)

    return run


@pytest.fixture
def refusal(benchmark):
    return lambda data, *flags, **options: benchmark(data, *flags, fails=True, **options).err
