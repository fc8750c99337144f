import os
import subprocess
import sys

from tests import world


def test_light_commands_stay_light_and_the_default_recipe_needs_no_torch(sst_record, tmp_path):
    def modules(*command):
        code = (
            f"import sys; from tidings.cli import main; main({list(map(str, command))}); print(*sys.modules)"
        )
        return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert not {"torch", "prefect"} & modules("run", "--sst", sst_record)
    world.series().to_csv(tmp_path / "series.csv")
    records = ["--sst", sst_record, "--observed", tmp_path / "series.csv", "--lead", 3]
    assert "torch" not in modules("train", *records, "--out", tmp_path / "model")
    for command in ("forecasts", "status"):
        assert not {"numpy", "alembic", "requests", "sqlalchemy.orm"} & modules(command)


def test_no_library_reports_usage(tmp_path):
    """onnxruntime keeps a device id under the user's cache when its telemetry is on."""
    environment = {
        name: value for name, value in os.environ.items() if name not in ("ORT_DISABLE_TELEMETRY", "CI")
    }
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / ".cache")}
    script = "import os, tidings; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "1\n"
    subprocess.run(
        [sys.executable, "-m", "tidings", "demo"], env=environment, check=True, capture_output=True
    )
    assert not list(tmp_path.rglob("Microsoft"))
