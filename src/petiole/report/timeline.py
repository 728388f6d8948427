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


def timeline(plants: pl.DataFrame) -> pl.DataFrame:
    """For each row of a table of plants: its series as ``plant``, its ``day``, and the ``round`` of that.

    All are null where the table does not say. If it numbers the scans but gives no days, those stand in.
    """
    titles = {title.casefold(): title for title in plants.columns}
    time = titles.get("day", titles.get("scan"))
    if "plant" not in titles or not time:
        return pl.DataFrame({name: [None] * len(plants) for name in ("plant", "day", "round")})
    day = pl.col(time).cast(pl.String).str.replace(",", ".").cast(pl.Float64, strict=False)
    timed = plants.select(plant=titles["plant"], day=pl.when(day.is_finite()).then(day))
    return timed.with_columns(round=round_days(timed))
