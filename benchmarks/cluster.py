"""``petiole segment --scheduler`` on one and on two one-core workers, and with one of the two killed midway.

python benchmarks/cluster.py data/plants --clouds 200

Each run has a new scheduler and new workers on loopback, and is timed from the command's start to its end.
A killed worker is started again by its nanny, as under dask-jobqueue.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from distributed import LocalCluster, Nanny

from petiole.io.inputs import find_inputs
from petiole.runtime.store import digest

RUNS = {"One worker": (1, False), "Two workers": (2, False), "Two, one killed midway": (2, True)}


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
    ) as cluster:
        command = [sys.executable, "-u", "-m", "petiole", "segment", *scans, "-o", output]
        start, spent = time.perf_counter(), -sum(map(cpu_seconds, cluster.workers.values()))
        with subprocess.Popen(
            [*command, "--scheduler", cluster.scheduler_address], stdout=subprocess.PIPE
        ) as run:
            for done, _ in enumerate(run.stdout, 1):
                if kill and done == len(scans) // 2:
                    spent += cpu_seconds(cluster.workers[0])
                    psutil.Process(cluster.workers[0].pid).kill()
        if run.returncode:
            sys.exit("the run failed")
        return time.perf_counter() - start, spent + sum(map(cpu_seconds, cluster.workers.values()))


def digests(folder: Path) -> dict[Path, str]:
    """Those of the clouds, the tables and the report. ``run.json`` holds the time of the run."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {name: digest(folder / name) for name in files if name.parts[0] not in (".petiole", "run.json")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clouds", type=int, default=200, help="how many, taken evenly from the folder")
    arguments = parser.parse_args()
    found = [item.path for item in find_inputs([arguments.folder])]
    count = min(arguments.clouds, len(found))
    scans = [found[number * len(found) // count] for number in range(count)]

    print(f"{len(scans)} clouds")
    with tempfile.TemporaryDirectory() as scratch:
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


if __name__ == "__main__":
    main()
