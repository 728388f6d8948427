"""``--scheduler`` with a real scheduler and two worker processes, on loopback."""

import json
import os
import runpy
import socket
import sys
import threading
from pathlib import Path

import psutil
import pytest
from commands import TRUE_LABELS, local_cluster, measure, results, rows, run, scan

from petiole.batch import Segment, plan_batch, run_batch
from petiole.core.errors import PetioleError, UsageError
from petiole.engine.predictor import import_model
from petiole.models.registry import find_model
from petiole.runtime.workers import open_workers
from petiole.runtime.workers.base import WorkerDied


@pytest.fixture(scope="module")
def cluster():
    """Its workers have neither the tests' working folders nor their model registries."""
    with local_cluster(2) as cluster:
        yield cluster


def test_the_results_are_those_of_one_process_also_when_a_worker_is_killed(cluster):
    for seed in range(6):
        scan(f"scans/{seed}.ply", seed)
    Path("scans/bad.ply").write_text("no cloud")
    model = import_model("organs", "mine").name
    assert run("segment", "scans", "-o", "here", "--model", model, "--jobs", 1) == 1
    killed = []

    def kill_a_busy_worker(job, record):
        busy = [worker.name for worker in cluster.scheduler.workers.values() if worker.processing]
        if busy and not killed:
            killed.append(cluster.workers[busy[0]].pid)
            psutil.Process(killed[0]).kill()

    plan = plan_batch([Path("scans")], Path("there"), Segment(find_model(model)))
    with open_workers(scheduler=cluster.scheduler_address) as workers:
        run_batch(plan, workers, kill_a_busy_worker)
    assert killed and results("there") == results("here")
    assert not plan.folder.staging.exists()


def test_the_command_takes_a_scheduler_file(cluster):
    Path("scheduler.json").write_text(json.dumps({"address": cluster.scheduler_address}))
    assert measure(scan("a.ply"), "-o", "there", "--scheduler", "scheduler.json") == 0
    assert measure("a.ply", "-o", "here") == 0
    assert results("there") == results("here")


def test_the_workers_check_the_settings_before_any_work(cluster, capsys):
    assert (
        run("segment", scan("a.ply"), "-o", "out", "--voxel=-1", "--scheduler", cluster.scheduler_address)
        == 2
    )
    assert "--voxel" in capsys.readouterr().err and not results("out")


def test_a_worker_of_another_version_is_named(cluster, monkeypatch, capsys):
    monkeypatch.setattr("petiole.runtime.workers.cluster.__version__", "99")
    assert measure(scan("a.ply"), "-o", "out", "--scheduler", cluster.scheduler_address) == 2
    assert "install version 99 there" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_disk_that_the_workers_lack_is_named(cluster, capsys):
    private = Path("/proc/self/cwd")  # The same path, and another folder in each process.
    address = cluster.scheduler_address
    assert measure(scan("a.ply"), "-o", private / "out", "--scheduler", address) == 2
    assert "a disk that all workers have" in capsys.readouterr().err
    assert measure(private / "a.ply", "-o", "out", "--scheduler", address) == 1
    assert "a disk that all workers have" in rows("out/plants.csv")[0]["error"]


def test_results_come_back_in_order_from_other_processes(cluster):
    with open_workers(scheduler=cluster.scheduler_address) as workers:
        assert list(workers.map(abs, (-n for n in range(30)))) == list(range(30))
        assert os.getpid() not in workers.map(eval, ["__import__('os').getpid()"] * 4)


def test_an_item_that_kills_every_worker_fails_alone(cluster, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    items = ["1", "__import__('os')._exit(9)", "2", "3"]
    with open_workers(scheduler=cluster.scheduler_address) as workers:
        outcomes = dict(workers.attempts(eval, items))
    assert isinstance(outcomes.pop(items[1]), WorkerDied) and outcomes == {"1": 1, "2": 2, "3": 3}


def test_a_run_waits_for_workers_and_says_so_but_not_for_a_scheduler_that_is_gone():
    said = []
    with local_cluster(0) as empty:

        def warn(text):
            said.append(text)
            threading.Timer(0.5, empty.close).start()

        with (
            open_workers(None, empty.scheduler_address, warn) as workers,
            pytest.raises(PetioleError, match="gone"),
        ):
            list(workers.map(abs, [1]))
    assert len(said) == 1 and "no workers" in said[0]


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_the_slurm_recipe_gets_its_workers_and_gives_them_back(monkeypatch):
    """Stand-ins for two of Slurm's commands run each job's script here."""
    commands = {
        "sbatch": 'setsid bash -c "$(cat "$1")" >job.log 2>&1 & echo $!',
        "scancel": "kill -- -$1; touch ended",
    }
    for name, line in commands.items():
        Path(name).write_text(f"#!/bin/bash\n{line}\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)
    recipe = runpy.run_path(str(Path(__file__).parents[2] / "recipes/slurm/segment.py"))["run"]
    recipe.__globals__.update(CORES=1, MOST_JOBS=1)
    recipe.__globals__["SETTINGS"]["interface"] = "lo"
    assert recipe(["traits", str(scan("a.ply")), "-o", "out", *TRUE_LABELS]) == 0
    assert rows("out/leaves.csv") and Path("ended").exists()
    assert "tls://127.0.0.1" in Path("job.log").read_text()


def test_an_address_without_a_scheduler_is_wrong_usage(monkeypatch):
    monkeypatch.setattr("petiole.runtime.workers.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{closed.getsockname()[1]}", "absent.json", ""):
            with (
                open_workers(scheduler=address) as workers,
                pytest.raises(UsageError, match=r"no .*scheduler"),
            ):
                list(workers.map(abs, [1]))
