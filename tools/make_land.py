"""Make the quarter-degree land mask that tidings.geography ships.

Usage: make_land.py

Needs global-land-mask.
"""

from pathlib import Path

import numpy as np
from global_land_mask import globe
from scipy import ndimage

from tidings import geography
from tidings.geography.land import FINE_LAT, FINE_STEP

SAMPLES_A_DEGREE = 120
SMALLEST_MAINLAND_KM2 = 20_000


def main() -> None:
    samples = (np.arange(360 * SAMPLES_A_DEGREE) + 0.5) / SAMPLES_A_DEGREE
    across = round(FINE_STEP * SAMPLES_A_DEGREE)
    share = np.array(
        [
            globe.is_land(lat - FINE_STEP / 2 + samples[:across, None], (samples + 180) % 360 - 180)
            .reshape(across, -1, across)
            .mean((0, 2))
            for lat in FINE_LAT
        ]
    )
    # The seam is put in the Bering Strait, so that it cuts no small landmass in two.
    seam = round(191 / FINE_STEP)
    labels = np.roll(ndimage.label(np.roll(share, -seam, 1) >= 0.5, np.ones((3, 3)))[0], seam, 1)
    areas = np.bincount(labels.ravel(), (share * np.cos(np.deg2rad(FINE_LAT))[:, None]).ravel())
    large = (areas * (111.2 * FINE_STEP) ** 2 >= SMALLEST_MAINLAND_KM2)[labels] & (labels > 0)
    np.savez_compressed(
        Path(geography.__file__).with_name("land.npz"),
        percent=np.ceil(100 * share).astype(np.uint8),
        mainland=ndimage.maximum_filter(large, 5, mode="wrap"),
    )


if __name__ == "__main__":
    main()
