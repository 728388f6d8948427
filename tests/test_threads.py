import itertools
import threading

import numpy as np
import pytest

from petiole.runtime import threads
from petiole.runtime.threads import in_blocks, in_threads, meanwhile, thread_count


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(threads, "threads", lambda: 3)


def test_items_are_worked_on_at_once_and_come_back_in_order():
    meeting = threading.Barrier(3, timeout=60)
    assert list(in_threads(lambda item: (meeting.wait(), item)[1], range(30))) == list(range(30))


def test_work_runs_only_a_few_items_ahead():
    items = itertools.count()
    assert next(in_threads(str, items)) == "0"
    assert next(items) < 10


def test_work_within_work_starts_no_more_threads():
    assert thread_count() == 3
    assert list(in_threads(lambda _: thread_count(), range(4))) == [1] * 4


def test_a_lone_item_keeps_all_threads():
    assert list(in_threads(lambda _: thread_count(), [0])) == [3]


def test_work_goes_on_beside_a_block_and_its_error_reaches_it():
    meeting = threading.Barrier(2, timeout=60)
    with meanwhile(lambda: (meeting.wait(), 1 / 0)) as result:
        meeting.wait()
        with pytest.raises(ZeroDivisionError):
            result()


def test_an_error_reaches_the_reader():
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda item: 1 / item, range(-20, 20)))


@pytest.mark.parametrize("rows", [0, 1, threads.BLOCK, 2 * threads.BLOCK + 1])
def test_blocks_hold_every_row_once(rows):
    values = np.arange(rows)
    assert np.array_equal(np.concatenate(in_blocks(values.__getitem__, rows)), values)
