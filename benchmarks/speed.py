"""Time, core-seconds, peak memory and accuracy by stage, against the recipe of Phytograph taken literally.

    python benchmarks/speed.py clouds --real data/formats/tomato_cloudcompare.ply --many data/plants

The simulated clouds are made in the folder, once: a potted tomato 1 m tall of 3.4 M points, and a tree of
2 M. The plant's other sizes are random parts of it or, at 20 M, shaken copies; "row" is ten plants in a line.
Every measurement has a new process. Needs Linux or macOS.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import psutil
import speed_clouds

import petiole
from petiole.cli import spare_collections

FIXED_VOXELS = {"plant-3400000": 0.002, "tree": 0.01}
TENFOLD = [
    ("plant-34000", "plant-340000"),
    ("plant-340000", "plant-3400000"),
    ("plant-2000000", "plant-20000000"),
    ("plant-34000", "row"),
]
STAGES = {
    "segmentation.subject:Subject.of": "cleaning",
    "segmentation.pipeline:divide": "granularity",
    "segmentation.pipeline:Views": "voxels and network",
    "segmentation.pipeline:_up_evidence": "classes and up",
    "segmentation.pipeline:find_organs": "leaves and fruits",
    "segmentation.pipeline:split_plants": "plants",
    "trees.survey:Survey.of": "strays, ground and granularity",
    "trees.labelling:classify": "voxels and network",
}
MB = 1e6


@dataclass
class Cost:
    seconds: float = 0.0
    core_seconds: float = 0.0
    peak: int = 0

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.core_seconds:7.2f} core-s {self.peak / MB:6.0f} MB"


@dataclass
class Meter:
    """The costs of stages, which may nest. Memory is read every 10 ms."""

    costs: dict[str, Cost] = field(default_factory=lambda: defaultdict(Cost))
    running: tuple[Cost, ...] = ()

    def __post_init__(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        cost, start, cpu = self.costs[name], time.perf_counter(), time.process_time()
        self.running += (cost,)
        cost.peak = max(cost.peak, psutil.Process().memory_info().rss)
        yield
        self.running = self.running[:-1]
        cost.seconds += time.perf_counter() - start
        cost.core_seconds += time.process_time() - cpu

    def _watch(self) -> None:
        process = psutil.Process()
        while True:
            memory = process.memory_info().rss
            for cost in self.running:
                cost.peak = max(cost.peak, memory)
            time.sleep(0.01)


def by_stage(path: Path, model: str, fixed_voxel: float | None = None) -> tuple[dict[str, Cost], str]:
    """The costs of one cloud and its scores: with Petiole or, at a fixed voxel, with the baseline."""
    spare_collections()
    meter = Meter()
    with meter.stage("start-up"):
        for module in ("segmentation.pipeline", "traits", "report.samples", "io.ply"):
            import_module(f"petiole.{module}")
    from speed_baseline import segment_literally

    from petiole.report.samples import sample_plants

    for place, name in STAGES.items():
        target = f"petiole.{place}"
        patch(target.replace(":", "."), timed(meter, f"  {name}", resolve_name(target))).start()
    with meter.stage("reading"):
        cloud = petiole.read(path)
    with meter.stage("labelling"):
        result = (
            segment_literally(cloud, model, fixed_voxel) if fixed_voxel else petiole.segment(cloud, model)
        )
    if not fixed_voxel:
        with tempfile.TemporaryDirectory() as folder, meter.stage("writing"):
            petiole.write(result.to_cloud(), Path(folder, path.name))
        with meter.stage("traits and report"):
            petiole.measure(result), sample_plants(result)
    return dict(meter.costs), f"{len(cloud):,} points, voxel {result.voxel:.3g}{scores(result)}"


def timed(meter: Meter, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        with meter.stage(name):
            return function(*arguments)

    return run


def scores(result: Any) -> str:
    import numpy as np

    from petiole.evaluation import scoring
    from petiole.io.labels import PRESETS, Layout, read_labels

    if "true_class" not in result.cloud.fields:
        return ""
    labels = read_labels(result.cloud, PRESETS["trees"] if result.field == "wood_class" else Layout())
    # The score off the boundaries is not shown, and would take longer than all the rest.
    with patch.object(scoring, "_near_boundaries", lambda xyz, truth: np.zeros(len(xyz), bool)):
        summary = scoring.summarise([scoring.score(result, labels)])
    return f", mIoU {summary.classes.miou:.3f}" + (
        f", leaf F1 {summary.leaves['f1']:.3f}" if summary.leaves else ""
    )


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a new process, so that nothing is warm and this one stays small."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def report(title: str, *arguments: Any) -> Cost:
    """Print `by_stage`, and return the cost of labelling."""
    costs, about = apart(by_stage, *arguments)
    print(
        f"\n{title}: {about}", *(f"  {name:34}{cost}" for name, cost in costs.items()), sep="\n", flush=True
    )
    return costs["labelling"]


def command(*arguments: object) -> Cost:
    """The cost of a whole ``petiole`` command. Its memory is that of its largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "petiole", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"petiole {arguments[0]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


def segment_command(title: str, *inputs: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print(f"\npetiole segment, {title}: {command('segment', *inputs, '-o', folder)}", flush=True)


def main() -> None:
    parts = [*speed_clouds.NAMES, "baselines", "commands"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the simulated clouds are kept")
    parser.add_argument("--real", type=Path, nargs="+", default=[], help="scans of plants to time as well")
    parser.add_argument("--many", type=Path, help="a folder, of whose LAZ files 500 go through one command")
    parser.add_argument("--only", nargs="*", choices=parts, default=parts, help="the simulated parts to run")
    arguments = parser.parse_args()

    costs = {}
    for name in (name for name in speed_clouds.NAMES if name in arguments.only):
        path, model = apart(speed_clouds.made, arguments.folder, name), "wood" if name == "tree" else "organs"
        costs[name] = report(name, path, model)
        if name in FIXED_VOXELS and "baselines" in arguments.only:
            baseline = report(f"{name}, baseline", path, model, FIXED_VOXELS[name])
            print(f"  Petiole labels it {baseline.seconds / costs[name].seconds:.1f} times as fast")
    for small, large in (pair for pair in TENFOLD if costs.keys() >= set(pair)):
        slower, larger = costs[large].seconds / costs[small].seconds, costs[large].peak / costs[small].peak
        print(f"\nLabelling, {small} to {large}: {slower:.1f} times the time, {larger:.1f} times the memory")
    for path in arguments.real:
        report(path.name, path, "organs")
        segment_command(path.name, path)
    if "commands" in arguments.only:
        for suffix in (".ply", ".txt"):
            path = apart(speed_clouds.made, arguments.folder, "plant-3400000", suffix)
            segment_command(path.name, path)
        median = sorted(command("--help").seconds for _ in range(5))[2]
        print(f"\npetiole --help, the median of five: {median:.2f} s")
    if arguments.many:
        paths = sorted(arguments.many.rglob("*.laz"))
        chosen = sorted({paths[index * len(paths) // 500] for index in range(500)})
        segment_command(f"{len(chosen)} clouds", *chosen)


if __name__ == "__main__":
    main()
