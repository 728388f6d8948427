"""What large work costs: big files, plots in tiles, and a cluster."""

import logging
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import laspy
import numpy as np
import polars as pl
import psutil
from distributed import LocalCluster, Nanny

import petiole
from benchmarks.costs import python
from petiole.batch.plots import MOST_IN_MEMORY
from petiole.core.cloud import Cloud
from petiole.evaluation.metrics import leaf_scores
from petiole.io import read, write
from petiole.io.inputs import find_inputs
from petiole.runtime.store import digest
from petiole.simulation.trees.scans import TreeChoices, simulate_trees

BLOCK_POINTS = 1_250_000
CORNER = (500_000.0, 5_400_000.0, 300.0)
COMMAND = """
import sys, petiole.batch.plots, petiole.cli
petiole.batch.plots.MOST_IN_MEMORY = int(sys.argv[1])
sys.exit(petiole.cli.main(sys.argv[2:]))
"""
RUNS = {"One worker": (1, False), "Two workers": (2, False), "Two, one killed midway": (2, True)}


def least_seconds(work: partial) -> float:
    """The least of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def formats(count: int = 2_000_000) -> None:
    """Time to write and read so many points in each format, with `numpy.loadtxt` for scale."""
    rng = np.random.default_rng(0)
    colours = {name: rng.integers(0, 256, count, np.uint8) for name in ("red", "green", "blue")}
    cloud = Cloud(rng.normal(0, 100, (count, 3)).round(6), colours)

    with TemporaryDirectory() as name:
        folder = Path(name)
        for suffix in ("ply", "las", "laz", "xyz"):
            path = folder / f"cloud.{suffix}"
            writing, reading = least_seconds(partial(write, cloud, path)), least_seconds(partial(read, path))
            print(f"{suffix}: write {writing:.2f} s, read {reading:.2f} s")
        reading = least_seconds(partial(np.loadtxt, path, skiprows=1))
        print(f"xyz by numpy.loadtxt: read {reading:.2f} s")

        path = folder / "spreadsheet.csv"
        table = pl.DataFrame(dict(zip("xyz", cloud.xyz.T, strict=True)) | colours)
        table.write_csv(path, separator=";", decimal_comma=True, line_terminator="\r\n", include_bom=True)
        print(f"csv with decimal commas: read {least_seconds(partial(read, path)):.2f} s")


def scanned_block(path: Path, seed: int = 41) -> Cloud:
    """A square of mixed forest with its ground. It is kept at `path`, and read from there the next time."""
    if path.exists():
        return petiole.read(path)
    choices = TreeChoices(["beech", "oak", "spruce"], [], ["terrain"], BLOCK_POINTS, 12, "on", positions=6)
    cloud = simulate_trees(seed, 0, choices).cloud
    petiole.write(cloud, path)
    return cloud


def write_plot(path: Path, block: Cloud, points: int) -> None:
    """Whole blocks, about this many points in all. Neighbours are mirror images, so their ground meets."""
    count = max(1, round(points / len(block)))
    columns = max(side for side in range(1, int(np.sqrt(count)) + 1) if count % side == 0)
    ground = block.xyz[block.fields["true_class"] == 3, :2]
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.add_extra_dim(laspy.ExtraBytesParams("true_class", "u1"))
    header.scales, header.offsets = np.full(3, 0.001), np.array(CORNER)
    with laspy.open(path, "w", header=header) as writer:
        for number in range(count):
            place = np.array(divmod(number, columns))
            x, y = (block.xyz[:, :2] * (-1) ** place + place * np.ptp(ground, axis=0)).T
            z = block.xyz[:, 2] + 0.12 * x + 3 * np.sin(y / 35) * np.cos(x / 50)
            record = laspy.ScaleAwarePointRecord.zeros(len(block), header=header)
            record.x, record.y, record.z = x + CORNER[0], y + CORNER[1], z + CORNER[2]
            record.true_class = block.fields["true_class"]
            writer.write_points(record)


def fields(path: Path) -> np.ndarray:
    """(3, N) the found class, the found tree and the true class."""
    with laspy.open(path) as reader:
        parts = reader.chunk_iterator(1 << 20)
        return np.hstack([[part.wood_class, part.plant_id, part.true_class] for part in parts])


def plots(work: Path, points: int = 50_000_000) -> None:
    """Time and memory of `segment --model wood` on a plot and on a tenth of it, whole and in tiles.

    A plot is one simulated scan, repeated over a hillside. They are kept in WORK.
    """
    small, large = work / f"plot-{points // 10}.laz", work / f"plot-{points}.laz"
    for path, size in ((small, points // 10), (large, points)):
        if not path.exists():
            write_plot(path, scanned_block(work / "block.laz"), size)
    runs = {"small, whole": (small, 10**12), "small, tiled": (small, 0), "large": (large, MOST_IN_MEMORY)}
    labels, trees, costs = {}, {}, {}
    print("| Plot | Points | Seconds | Core-seconds | Peak GB | Ground IoU |\n|---|---|---|---|---|---|")
    for name, (path, most_in_memory) in runs.items():
        with TemporaryDirectory(dir=work) as out:
            cost = python("-c", COMMAND, most_in_memory, "segment", path, "--model", "wood", "-o", out)
            labels[name], trees[name], true = fields(Path(out, path.name))
        found, ground, costs[name] = labels[name] == 3, true == 3, cost.core_seconds / len(true)
        print(
            f"| {name} | {len(true):,} | {cost.seconds:.0f} | {cost.core_seconds:.0f} "
            f"| {cost.megabytes / 1000:.2f} | {(found & ground).sum() / (found | ground).sum():.3f} |",
            flush=True,
        )
    for name in ("small, whole", "small, tiled"):
        print(f"Core time a point, large over {name}: {costs['large'] / costs[name]:.2f}")
    print(f"Tiled and whole agree on {(labels['small, whole'] == labels['small, tiled']).mean():.3%}")
    print(f"Their trees' mean IoU: {leaf_scores(trees['small, whole'], trees['small, tiled']).coverage:.3f}")


def cpu_seconds(worker: Nanny) -> float:
    return sum(psutil.Process(worker.pid).cpu_times()[:2])


def timed_run(scans: list[Path], output: Path, workers: int, kill: bool) -> tuple[float, float]:
    """The seconds on the clock, and the CPU seconds of the workers."""
    with LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    ) as local:
        command = [sys.executable, "-u", "-m", "petiole", "segment", *scans, "-o", output]
        start, spent = time.perf_counter(), -sum(map(cpu_seconds, local.workers.values()))
        with subprocess.Popen(
            [*command, "--scheduler", local.scheduler_address], stdout=subprocess.PIPE
        ) as run:
            for done, _ in enumerate(run.stdout, 1):
                if kill and done == len(scans) // 2:
                    spent += cpu_seconds(local.workers[0])
                    psutil.Process(local.workers[0].pid).kill()
        if run.returncode:
            sys.exit("the run failed")
        return time.perf_counter() - start, spent + sum(map(cpu_seconds, local.workers.values()))


def digests(folder: Path) -> dict[Path, str]:
    """Those of the clouds, the tables and the report. ``run.json`` holds the time of the run."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {name: digest(folder / name) for name in files if name.parts[0] not in (".petiole", "run.json")}


def cluster(folder: Path, clouds: int = 200) -> None:
    """`segment --scheduler` on one and two one-core workers, and with one of the two killed midway.

    Each run has a new scheduler and workers on loopback, and is timed from the command's start to its end.
    """
    found = [item.path for item in find_inputs([folder])]
    count = min(clouds, len(found))
    scans = [found[number * len(found) // count] for number in range(count)]

    print(f"{len(scans)} clouds")
    with TemporaryDirectory() as scratch:
        first = None
        for name, (workers, kill) in RUNS.items():
            seconds, spent = timed_run(scans, Path(scratch, name), workers, kill)
            outputs = digests(Path(scratch, name))
            first = first or (seconds, outputs)
            different = {file for file, _ in outputs.items() ^ first[1].items()}
            print(
                f"{name:24}{seconds:6.1f} s  {spent:6.1f} CPU s  {first[0] / seconds:.2f} times as fast  "
                f"{len(different)} of {len(outputs)} files differ",
                flush=True,
            )
