"""Small scans, and commands run on them as a user would."""

import csv
from functools import cache
from pathlib import Path

import petiole
from petiole.cli import main
from petiole.simulation import simple_plant

TRUE_LABELS = ["--label-field", "true_class", "--instance-field", "true_instance", "--up", "z"]


@cache
def plant(seed=0, points=1500):
    return simple_plant(seed, points)


def scan(path, seed=0):
    petiole.write(plant(seed), path)
    return Path(path)


def run(*arguments):
    return main([str(argument) for argument in arguments])


def measure(*arguments):
    """`petiole traits` on a simulated scan's true labels, which needs no model."""
    return run("traits", *arguments, *TRUE_LABELS)


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def column(path, name):
    return [row[name] for row in rows(path)]


def results(folder):
    """The bytes of everything that a user sees in a results folder, but for the times in ``run.json``."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".petiole" not in path.parts)
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in files if path.name != "run.json"
    }


def local_cluster(workers):
    """A real scheduler and worker processes, on loopback."""
    import distributed

    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_kwargs=quiet,
        dashboard_address=None,
    )
