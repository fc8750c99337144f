"""One pass over the test years, which scores every forecaster at every lead."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from tidings.errors import InputError
from tidings.skill import fields
from tidings.skill.intervals import Estimate, block_bootstrap
from tidings.weatherbench.baselines import Forecaster
from tidings.weatherbench.climate import Climate
from tidings.weatherbench.clock import DAY
from tidings.weatherbench.experiment import Experiment

type Statistic = Callable[[np.ndarray], np.ndarray]
_LEADS_A_BLOCK = 3


@dataclass(frozen=True)
class Row:
    """`cells` is the mean number scored in each of the `forecasts`."""

    name: str
    lead: int
    scores: dict[str, Estimate]
    forecasts: int
    cells: int


def block_length(experiment: Experiment) -> int:
    """Errors are correlated for about a lead, so intervals resample blocks that are several leads long."""
    unit = 12 if experiment.clock.monthly else 30 * DAY
    return unit * -(-_LEADS_A_BLOCK * experiment.horizon(experiment.leads[-1]) // unit)


def score(
    experiment: Experiment, forecasters: Mapping[str, Forecaster], leads: Sequence[int], normal: Climate,
    statistics: Mapping[str, Statistic],
) -> list[Row]:  # fmt: skip
    """With forecast files, a cell counts only where every forecaster has a value, so that rows compare."""
    test = experiment.test
    block = block_length(experiment)
    shape = ((test.ticks[-1] - test.ticks[0]) // block + 1, len(fields.Term))
    sums: dict[tuple[int, str], np.ndarray] = defaultdict(lambda: np.zeros(shape))
    for starts in test.pieces(reduce(np.union1d, map(experiment.starts, leads)), "Scoring"):
        maps = test.read(starts)
        runs = {name: forecaster(starts, maps, leads) for name, forecaster in forecasters.items()}
        for lead in leads:
            valid = starts + experiment.horizon(lead)
            observed = test.read(valid)
            usual = normal.at(valid)
            made = {name: forecast for name, run in runs.items() if (forecast := next(run)) is not None}
            if experiment.forecasts:
                for needed in (maps, *made.values()):
                    np.copyto(observed, np.nan, where=np.isnan(needed))
            blocks = np.clip((valid - test.ticks[0]) // block, 0, shape[0] - 1)
            for name, forecast in made.items():
                np.add.at(
                    sums[lead, name], blocks, fields.field_sums(forecast, observed, usual, test.grid.lat)
                )
    rows = [_row(name, lead, blocks, statistics) for (lead, name), blocks in sums.items()]
    for lead in experiment.leads:
        if not any(row.forecasts for row in rows if row.lead == lead):
            raise InputError(
                f"Nothing can be scored at lead {experiment.clock.span_name(lead)}: in the test years, "
                "no cell has both an observation and the forecasts."
            )
    return rows


def _row(name: str, lead: int, blocks: np.ndarray, statistics: Mapping[str, Statistic]) -> Row:
    blocks = blocks[blocks[:, fields.Term.MAPS] > 0]
    forecasts, cells = blocks.sum(0)[[fields.Term.MAPS, fields.Term.CELLS]]
    scores = {key: block_bootstrap(blocks, statistic) for key, statistic in statistics.items()}
    return Row(name, lead, scores, int(forecasts), round(cells / max(forecasts, 1)))
