"""When plants were scanned, for comparing them at like times."""

import polars as pl

SAME_ROUND = 0.25  # In days, the longest pause between two scans of one round of scanning.


def round_days(plants: pl.DataFrame) -> pl.Series:
    """For each row of ``plant`` and ``day``, the mean day of its round: one pass over the plants.

    Scanning a greenhouse takes hours, so no two plants need have quite the same time.
    """
    rounds: list[list[float]] = []
    scanned: set[str] = set()
    by_day = plants.drop_nulls("day").group_by("day").agg(pl.col("plant").unique()).sort("day")
    for day, names in by_day.iter_rows():
        if not rounds or day - rounds[-1][-1] > SAME_ROUND or scanned.intersection(names):
            rounds.append([])
            scanned.clear()
        rounds[-1].append(day)
        scanned.update(names)
    means = {day: mean for days in rounds for mean in [round(sum(days) / len(days), 3)] for day in days}
    return pl.Series("day", [means.get(day) for day in plants["day"]], pl.Float64)
