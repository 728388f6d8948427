from pathlib import Path

import pytest

from petiole.core.errors import UsageError
from petiole.tracking.order import checked_days, in_time_order, order_warnings


@pytest.mark.parametrize(
    "names",
    [
        ["day1.ply", "Day2.laz", "day2.5.ply", "day10.ply"],
        ["2025-12-31.ply", "2026-1-2.ply", "2026-01-10.ply"],
        ["week2/day1.ply", "week2/day11.ply", "week10/day1.ply"],
        ["1.ply", "a.ply", "a1.ply"],
    ],
)
def test_a_folder_is_taken_in_natural_order(tmp_path, names):
    paths = [tmp_path / name for name in names]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    assert in_time_order([tmp_path]) == paths
    assert not list(order_warnings(paths))


def test_named_files_keep_their_order_and_count_once():
    monday, friday = Path("monday.ply"), Path("friday.ply")
    assert in_time_order([monday, friday, monday]) == [monday, friday]
    assert not list(order_warnings([monday, friday]))


def test_the_order_of_a_shell_pattern_gets_a_warning():
    [warning] = order_warnings([Path("day1.ply"), Path("day10.ply"), Path("day2.ply")])
    assert warning.startswith("day10.ply is taken as earlier than day2.ply")


@pytest.mark.parametrize(
    ("days", "scans", "message"),
    [
        (None, 1, "two or more scans"),
        ([0, 1], 3, "give 3 days, not 2"),
        ([0, 0], 2, "increase"),
        ([2, 1], 2, "increase"),
        ([0, float("nan")], 2, "numbers"),
    ],
)
def test_days_that_do_not_fit_are_refused(days, scans, message):
    with pytest.raises(UsageError, match=message):
        checked_days(days, scans)
