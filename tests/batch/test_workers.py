import operator
import os
from functools import partial
from pathlib import Path

from petiole.batch.workers import DIED, explain, work_through
from petiole.errors import FileError


def test_an_error_or_a_dead_process_fails_only_its_own_item():
    die, fail = partial(os._exit, 9), partial(int, "x")
    calls = [die, partial(abs, -1), fail, partial(abs, -2), os.getpid]
    results = dict(work_through(operator.call, calls, processes=2))
    assert str(results[die]) == DIED
    assert isinstance(results[fail], ValueError)
    assert (results[calls[1]], results[calls[3]]) == (1, 2)
    assert results[os.getpid] != os.getpid()


def test_a_reason_is_one_line_and_a_bug_is_called_one():
    assert explain(FileError("a.ply: cut\nshort"), Path("a.ply")) == "cut short"
    assert "a bug in Petiole" in explain(IndexError(3), Path("a.ply"))
