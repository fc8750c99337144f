import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_imports_point_one_way():
    table = (ROOT / "docs/architecture.md").read_text().partition("## Why")[0]
    order = re.findall(r"^\| `(\w+)` \|", table, re.M)
    for path in [*ROOT.glob("src/tidings/**/*.py"), *ROOT.glob("flows/*.py")]:
        own = (
            "flows"
            if path.parent.name == "flows"
            else path.relative_to(ROOT / "src/tidings").parts[0].removesuffix(".py")
        )
        allowed = len(order) if own == "__main__" else order.index(own) + 1 if own in order else 0
        named = re.findall(r"from tidings\.(\w+)|from tidings import (.+)", path.read_text())
        used = {name for package, names in named for name in (package, *re.findall(r"\w+", names))}
        assert not used & set(order[allowed:]), path


def test_light_commands_stay_light_and_forecasting_needs_no_torch(sst_record):
    def modules(*command):
        code = (
            f"import sys; from tidings.cli import main; main({list(map(str, command))}); print(*sys.modules)"
        )
        return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert not {"torch", "prefect"} & modules("run", "--sst", sst_record)
    for command in ("forecasts", "status"):
        assert not {"numpy", "alembic", "requests", "sqlalchemy.orm"} & modules(command)
