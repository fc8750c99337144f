"""Print every benchmark as Markdown. The exit status is 1 if a target is missed."""

import argparse
import compileall
import tempfile
from pathlib import Path

import tidings
from benchmarks import (
    commands,
    features,
    guidance,
    networks,
    official,
    pages,
    peer,
    seasons,
    sites,
    skill,
    survey,
    tails,
)
from benchmarks.harness import Inputs, header

TARGETS = {
    "run": commands.monthly_run,
    "light": commands.light_commands,
    "sites": sites.many_sites,
    "backfill": commands.backfill,
    "hindcast": peer.speed,
    "regions": seasons.regions,
    "paper": networks.papers_network,
    "scores": networks.field_scoring,
    "serve": commands.first_poll,
    "web": pages.web_pages,
    "memory": pages.memory,
}
TABLES = {
    "peer": peer.skill,
    "cpc": official.beside_cpc,
    "features": features.table,
    "survey": survey.table,
    "grids": survey.grids,
    "seasons": seasons.skill,
    "ageing": skill.ageing,
    "tails": tails.reliability,
    "guidance": guidance.table,
    "relu": skill.relu,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="the folder of observations that docs/method.md lists")
parser.add_argument("--only", nargs="+", choices=[*TARGETS, *TABLES], default=[*TARGETS, *TABLES])
arguments = parser.parse_args()
# The installer compiles what it installs, the peers included, but not an editable checkout.
compileall.compile_dir(Path(tidings.__file__).parent, quiet=1)
missed = False
with tempfile.TemporaryDirectory() as scratch:
    inputs = Inputs(arguments.data.resolve(), Path(scratch))
    if chosen := [name for name in arguments.only if name in TARGETS]:
        print(header("Ratio or figure", "Measured", "Result", "Target", "Met"))
    for name in chosen:
        for target in TARGETS[name](inputs):
            print(target, flush=True)
            missed |= not target.met
    for name in arguments.only:
        for line in TABLES[name](inputs) if name in TABLES else ():
            print(line, flush=True)
raise SystemExit(missed)
