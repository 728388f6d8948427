"""Trays of seedlings whose true positions are known."""

import numpy as np
from scipy.spatial.transform import Rotation
from tracking.seedlings import seedling

from petiole.core.cloud import Cloud

PITCH = 200.0


def tray(
    day, rows=2, columns=3, *, empty=(), jitter=0.0, pots=False, turn=0.0, shift=(0, 0, 0), every=4, seed=0
):
    """A labelled scan in mm, z up. `plant_id` is shuffled, and `true_plant` is the position."""
    rng = np.random.default_rng([day, rows, columns, seed])
    parts = []
    for position, shuffled in enumerate(1 + rng.permutation(rows * columns), 1):
        row, column = divmod(position - 1, columns)
        foot = PITCH * np.array([column, row, 0]) + np.append(rng.uniform(-jitter, jitter, 2) * PITCH, 0)
        if pots:
            soil = foot + rng.uniform(-0.4, 0.4, (150, 3)) * [PITCH, PITCH, 0]
            parts.append((soil, {"plant_organ": np.ones(len(soil), np.uint8)}))
        if position not in empty:
            plant = seedling(day, seed=position, turn=77 * position, shift=foot)
            fields = {name: values[::every] for name, values in plant.fields.items()}
            ones = fields["plant_id"]
            fields["leaflet_id"] = (fields["leaflet_id"] + 20 * shuffled) * (fields["leaflet_id"] > 0)
            fields["true_instance"] = (fields["true_instance"] + 20 * position) * (fields["leaflet_id"] > 0)
            parts.append(
                (plant.xyz[::every], fields | {"plant_id": shuffled * ones, "true_plant": position * ones})
            )
    names = ("plant_organ", "leaflet_id", "plant_id", "true_instance", "true_plant")
    fields = {
        name: np.concatenate([own.get(name, np.zeros(len(xyz))) for xyz, own in parts]).astype(np.int32)
        for name in names
    }
    xyz = Rotation.from_euler("z", turn, degrees=True).apply(np.concatenate([xyz for xyz, _ in parts]))
    return Cloud(xyz + shift, fields)
