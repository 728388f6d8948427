"""Whole commands, beside a checkout of an earlier release. It imports little, to leave their peaks true."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.costs import Cost

HERE = Path(__file__).resolve().parent
MAKE_CLOUDS = """
import sys, dataclasses, numpy, petiole
from petiole.simulation.scans import Choices, simulate
from petiole.simulation.trees.scans import TreeChoices, simulate_trees
plant = simulate(3, 0, Choices(["tomato"], surroundings=["pot"], points=3_400_000, plants=1)).cloud
height = numpy.ptp(plant.xyz[plant.fields["true_class"] > 0, 2])
petiole.write(dataclasses.replace(plant, xyz=plant.xyz / height), sys.argv[1])
species = ["beech", "oak", "maple"]
choices = TreeChoices(species, surroundings=["none"], points=2_000_000, plants=1, foliage="on")
petiole.write(simulate_trees(21, 0, choices).cloud, sys.argv[2])
"""
# In a process of its own, since a child's peak memory starts from that of its parent.
SCORE = """
import sys, pathlib, numpy, petiole
from petiole.evaluation.metrics import class_scores, leaf_scores
mious, f1s = [], []
for path in sorted(pathlib.Path(sys.argv[1]).glob("*.[pl][la][yz]")):
    fields = petiole.read(path).fields
    if "true_class" in fields:
        known = numpy.isin(fields["true_class"], (1, 2, 3, 4))  # Higher values are partial labels.
        labels = fields.get("plant_organ", fields.get("wood_class"))
        mious.append(class_scores(fields["true_class"][known], labels[known]).miou)
        if "leaflet_id" in fields:
            f1s.append(leaf_scores(fields["true_instance"][known], fields["leaflet_id"][known]).f1)
print(*(f"{name} {numpy.mean(found):.3f}" for name, found in (("mIoU", mious), ("leaf F1", f1s)) if found))
"""


def python(checkout: Path, *arguments: object, quiet: bool = False) -> Cost:
    """Run Python with a checkout's Petiole."""
    start, output = time.perf_counter(), subprocess.DEVNULL if quiet else None
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "src")}
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"this failed with {checkout}: {' '.join(command)}")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


def measured(title: str, checkout: Path, command: list[object]) -> Cost:
    """Run one command, and print its cost and the scores of its output."""
    with tempfile.TemporaryDirectory() as folder:
        cost = python(checkout, "-m", "petiole", *command, "-o", Path(folder, "out"), quiet=True)
        print(f"  {title:8}{cost}  ", end="", flush=True)
        python(HERE.parent, "-c", SCORE, Path(folder, "out"))
    return cost


def release(checkout: Path, data: Path, clouds: Path, only: str = "") -> None:
    """Time, core-seconds, peak memory and accuracy of whole commands, beside an earlier release.

    That release simulates two clouds in CLOUDS, once: a potted tomato 1 m tall of 3.4 million points, and a
    tree of 2 million. Memory is that of a command's largest process. Needs Linux or macOS.
    """
    python(checkout, "-m", "compileall", "-q", checkout / "src", HERE.parent / "src")
    plant, tree = clouds / "plant-3400000.ply", clouds / "tree.ply"
    if not tree.exists():
        clouds.mkdir(parents=True, exist_ok=True)
        python(checkout, "-c", MAKE_CLOUDS, plant, tree)
    support = sorted((data / "fewshot/cotton/support").iterdir())[:3]
    commands: dict[str, list[object]] = {
        "tomato": ["segment", data / "formats/tomato_cloudcompare.ply"],
        "many": ["segment", data / "plants/unseen"],
        "plant": ["segment", plant],
        "tree": ["segment", tree, "--model", "wood"],
        "fit": ["fit", *support, "--classes", "2=stem,3=leaf,4=boll"],
        "photos": ["photos", data / "photos/croton/images"],
    }
    for name in only.split(",") if only else commands:
        print(name)
        before, now = (
            measured("release", checkout, commands[name]),
            measured("now", HERE.parent, commands[name]),
        )
        faster, cheaper = before.seconds / now.seconds, before.core_seconds / now.core_seconds
        print(f"  {faster:.2f} times as fast; {cheaper:.2f} times in core-seconds", flush=True)
