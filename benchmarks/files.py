"""Time to write and read each format, with `numpy.loadtxt` on the same text for scale.

Usage: python benchmarks/files.py [--points N]
"""

import argparse
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from petiole.core.cloud import Cloud
from petiole.io import read, write


def cpu_seconds(work: partial) -> float:
    """The least of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=2_000_000)
    count = parser.parse_args().points
    rng = np.random.default_rng(0)
    colours = {name: rng.integers(0, 256, count, np.uint8) for name in ("red", "green", "blue")}
    cloud = Cloud(rng.normal(0, 100, (count, 3)).round(6), colours)

    with TemporaryDirectory() as name:
        folder = Path(name)
        for suffix in ("ply", "las", "laz", "xyz"):
            path = folder / f"cloud.{suffix}"
            writing, reading = cpu_seconds(partial(write, cloud, path)), cpu_seconds(partial(read, path))
            print(f"{suffix}: write {writing:.2f} s, read {reading:.2f} s")
        print(f"xyz by numpy.loadtxt: read {cpu_seconds(partial(np.loadtxt, path, skiprows=1)):.2f} s")

        path = folder / "spreadsheet.csv"
        table = pl.DataFrame(dict(zip("xyz", cloud.xyz.T, strict=True)) | colours)
        table.write_csv(path, separator=";", decimal_comma=True, line_terminator="\r\n", include_bom=True)
        print(f"csv with semicolons and decimal commas: read {cpu_seconds(partial(read, path)):.2f} s")


if __name__ == "__main__":
    main()
