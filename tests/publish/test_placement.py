from itertools import combinations

import numpy as np
import pytest

from tidings.publish.drawing.placement import label_offsets, spread


@pytest.mark.parametrize("seed", range(5))
def test_crowded_stations_and_their_names_do_not_overlap(seed):
    crowd = np.random.default_rng(seed).normal(0, 12, (8, 2))
    centres = spread(np.vstack([crowd, crowd[:1], [(400, 400)]]), 25)
    assert min(np.linalg.norm(one - other) for one, other in combinations(centres, 2)) > 24
    assert centres[-1] == pytest.approx((400, 400), abs=0.01)
    offsets = label_offsets(centres, 24, [(50, 10)] * len(centres))
    labels = [centre + offset for centre, offset in zip(centres, offsets, strict=True) if offset]
    assert len(labels) > 4 and offsets[-1] == (0, -19)
    assert all((abs(one - other) >= (50, 10)).any() for one, other in combinations(labels, 2))
