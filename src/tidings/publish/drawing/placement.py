"""Where to put the circles and names of stations so that none covers another. All lengths are in points."""

from collections.abc import Sequence

import numpy as np

ROUNDS = 100


def spread(centres: np.ndarray, distance: float) -> np.ndarray:
    """Push (n, 2) points apart until they are about `distance` from each other.

    The others stay where they are.
    """
    # Stations at the very same position need a direction in which to part.
    angles = np.arange(len(centres))
    moved = centres + 1e-3 * np.column_stack([np.cos(angles), np.sin(angles)])
    for _ in range(ROUNDS):
        apart = moved[:, None] - moved
        lengths = np.linalg.norm(apart, axis=2) + distance * np.eye(len(moved))
        moved = moved + (apart * ((distance - lengths).clip(0) / lengths)[..., None]).sum(1) / 4
    return moved


def label_offsets(
    centres: np.ndarray, diameter: float, sizes: Sequence[tuple[float, float]]
) -> list[tuple[float, float] | None]:
    """From each circle to the middle of its label: below it, or else beside or above it.

    None if there is no room.
    """
    taken = [(centre, np.full(2, 0.9 * diameter)) for centre in centres]

    def is_free(middle: np.ndarray, size: np.ndarray) -> bool:
        return not any((2 * abs(middle - other) < size + extent).all() for other, extent in taken)

    offsets: list[tuple[float, float] | None] = []
    for centre, (width, height) in zip(centres, sizes, strict=True):
        across = (diameter + width) / 2 + 2
        down = (diameter + height) / 2 + 2
        size = np.array([width, height])
        choices = ((0, -down), (across, 0), (-across, 0), (0, down + 8))
        offsets.append(offset := next((one for one in choices if is_free(centre + one, size)), None))
        if offset:
            taken.append((centre + offset, size))
    return offsets
