import operator
import os
import subprocess
import sys
import time
from functools import partial
from multiprocessing import connection

import psutil
import pytest

from petiole.runtime.workers import Workers, machine, open_workers, processes, threads
from petiole.runtime.workers.base import WorkerDied


def script(source):
    """A picklable call that runs some code in a worker."""
    return partial(exec, source, {})


def test_an_error_or_a_process_that_always_dies_fails_only_its_own_item():
    die, fail = partial(os._exit, 9), partial(int, "x")
    odd = script("class Odd(Exception): pass\nraise Odd('cannot be pickled')")
    calls = [die, partial(abs, -1), fail, odd, partial(abs, -2), os.getpid]
    with open_workers(2) as workers:
        results = dict(workers.attempts(operator.call, calls))
    assert isinstance(results[die], WorkerDied) and isinstance(results[fail], ValueError)
    assert str(results[odd]) == "Odd: cannot be pickled"
    assert (results[calls[1]], results[calls[4]]) == (1, 2)
    assert results[os.getpid] != os.getpid()


def test_an_item_whose_process_is_killed_once_is_run_again(tmp_path):
    mark = str(tmp_path / "died")
    once = script(f"import os\nif not os.path.exists({mark!r}): os.mkdir({mark!r}); os._exit(9)")
    with open_workers(2) as workers:
        assert list(workers.map(operator.call, [once, int, float])) == [None, 0, 0.0]
    assert (tmp_path / "died").exists()


def test_results_come_in_order_and_items_are_read_only_a_little_ahead():
    items = iter([partial(time.sleep, 0.2), *(partial(abs, -n) for n in range(50))])
    with open_workers(2) as workers:
        assert list(workers.map(operator.call, items)) == [None, *range(50)]
        numbers = iter(range(100))
        next(workers.attempts(abs, numbers))
        assert next(numbers) == 3


@pytest.mark.parametrize("jobs", [1, 2])
def test_map_raises_the_first_error(jobs):
    with open_workers(jobs) as workers, pytest.raises(ValueError, match="'x'"):
        list(workers.map(int, ["1", "x", "3"]))


def test_a_panic_fails_only_its_own_item():
    ((_, outcome),) = Workers().attempts(operator.call, [script("raise BaseException('panic')")])
    assert "panic" in str(outcome)


def test_processes_share_the_cores_whatever_the_environment_says(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    calls = [threads, partial(os.getenv, "POLARS_MAX_THREADS"), partial(os.getenv, "OPENBLAS_NUM_THREADS")]
    with open_workers(2) as workers:
        assert set(map(int, workers.map(operator.call, calls))) == {max(1, machine.cores() // 2)}
    assert os.environ["OMP_NUM_THREADS"] == "64"


@pytest.mark.parametrize(
    ("count", "gigabytes", "jobs"), [(500, 0, 8), (5, 0, 1), (9, 0, 3), (3, 1, 3), (500, 4, 3), (500, 40, 1)]
)
def test_the_default_number_of_jobs_suits_the_work_and_the_memory(monkeypatch, count, gigabytes, jobs):
    monkeypatch.setattr(processes, "cores", lambda: 8)
    monkeypatch.setattr(processes, "free_memory", lambda: 16 * 10**9)
    assert processes.default_jobs(count, gigabytes * 10**9) == jobs


def test_work_that_may_not_fit_in_memory_cannot_take_the_run_with_it():
    with open_workers() as workers:
        assert list(workers.map(operator.call, [os.getpid])) == [os.getpid()]
        assert list(workers.map(operator.call, [os.getpid], memory=10**15)) != [os.getpid()]


def test_the_limits_of_a_container_or_a_slurm_job_are_kept(tmp_path, monkeypatch):
    (tmp_path / "job/step").mkdir(parents=True)
    files = {"own": "0::/job/step\n", "job/cpu.max": "100000 100000", "job/memory.max": "3000000000"}
    for name, text in (files | {"job/step/cpu.max": "max 100000", "job/step/memory.max": "max"}).items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "own")
    monkeypatch.setattr(machine, "_CONTROL_GROUPS", tmp_path)
    assert machine.cores.__wrapped__() == 1
    assert machine.free_memory() < 3 * 10**9


def test_workers_end_when_their_parent_is_killed():
    code = """
import functools, operator, os, time
from petiole.runtime.workers import open_workers
for pid in open_workers(2).map(operator.call, [os.getpid, *[functools.partial(time.sleep, 600)] * 2]):
    print(pid, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        parent.communicate(timeout=60)  # The pipe closes only when the workers, who share it, have ended.
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


def test_no_wait_is_for_more_pipes_than_windows_allows(monkeypatch):
    counts, wait = [], connection.wait
    monkeypatch.setattr(
        connection, "wait", lambda pipes, *rest: counts.append(len(pipes)) or wait(pipes, *rest)
    )
    with open_workers(3) as workers:
        assert list(workers.map(abs, [-1, -2, -3])) == [1, 2, 3]
    assert set(counts) == {1}


def test_a_script_needs_no_main_guard_and_a_worker_may_have_workers(tmp_path):
    nested = (
        "from petiole.runtime.workers import open_workers as w; print(*w(2).map(abs, [-1, -2]), flush=True)"
    )
    (tmp_path / "script.py").write_text(
        f"from petiole.runtime.workers import open_workers\nlist(open_workers(2).map(exec, [{nested!r}, '']))"
    )
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "1 2\n", "")


def test_processes_outlast_a_step_that_is_too_short_for_them():
    with open_workers(2) as workers:
        first = set(workers.map(operator.call, [os.getpid] * 2))
        assert list(workers.map(operator.call, [os.getpid])) == [os.getpid()]
        assert set(workers.map(operator.call, [os.getpid] * 2)) == first
