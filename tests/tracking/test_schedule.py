from datetime import timedelta

import numpy as np
import pytest

from petiole.core.errors import UsageError
from petiole.tracking.dates import read_times
from petiole.tracking.schedule import Entry, schedule


def slots(names, days=None, in_order=False, plants=()):
    found = schedule([Entry(name, in_order) for name in names.split()], days, plants, "x")
    return [(slot.plant, slot.scan if slot.day is None else float(slot.day)) for slot in found]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("03.02.2026 07.02.2026 26.01.2026 30.01.2026", [("x", 8), ("x", 12), ("x", 0), ("x", 4)]),
        ("02-03-2026 01-26-2026", [("x", 8), ("x", 0)]),
        ("2025-12-31 2026-1-2 20260110", [("x", 0), ("x", 2), ("x", 10)]),
        ("p_3Feb2026 p_26Jan2026", [("p", 8), ("p", 0)]),
        ("p_260203 p_260126", [("p", 8), ("p", 0)]),
        ("2026-01-26T0600 2026-01-26T1800", [("x", 0), ("x", 0.5)]),
        ("A_20260126_0900 A_20260127_2100", [("A", 0), ("A", 1.5)]),
        ("A_day4 A_day6 B_day4 b_Day10", [("A", 4), ("A", 6), ("B", 4), ("B", 10)]),
        ("day1 day10 day2 day2.5", [("x", 1), ("x", 10), ("x", 2), ("x", 2.5)]),
        ("day2/A day2/B day10/A day10/B", [("A", 2), ("B", 2), ("A", 10), ("B", 10)]),
        ("A/scan_d4 A/scan_d6 B/scan_d4 B/scan_d6", [("A", 4), ("A", 6), ("B", 4), ("B", 6)]),
        (
            "dry/1/day1 dry/1/day2 wet/2/day1 wet/2/day2",
            [("dry/1", 1), ("dry/1", 2), ("wet/2", 1), ("wet/2", 2)],
        ),
        ("D4_7dai_2 D4_9dai_2", [("D4_2", 7), ("D4_2", 9)]),
        ("col0Day3 col0Day5", [("col0", 3), ("col0", 5)]),
        ("16h_day1 16h_day2 8h_day1 8h_day2", [("16h", 1), ("16h", 2), ("8h", 1), ("8h", 2)]),
        ("week2/day1 week10/day1", [("x", 15), ("x", 71)]),
        ("A/img17_day1 A/img19_day2 B/img18_day1 B/img20_day2", [("A", 1), ("A", 2), ("B", 1), ("B", 2)]),
    ],
)
def test_names_give_plants_and_days_in_whatever_order_they_come(names, expected):
    assert slots(names) == slots(names, in_order=True) == expected
    assert slots(" ".join(reversed(names.split())), in_order=True) == expected[::-1]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("scan1 scan10 scan2", [("x", 1), ("x", 3), ("x", 2)]),
        ("A/1 A/2 B/2 B/10", [("A", 1), ("A", 2), ("B", 1), ("B", 2)]),
        ("p1_t0 p1_t5 p2_t0 p2_t5", [("p1", 1), ("p1", 2), ("p2", 1), ("p2", 2)]),
    ],
)
def test_running_numbers_give_an_order_but_no_days(names, expected):
    assert slots(names, in_order=True) == expected
    assert all(slot.day is None for slot in schedule([Entry(name) for name in names.split()]))


def test_files_that_are_named_one_by_one_keep_their_order_and_take_the_days():
    assert slots("monday friday", [0, 4], in_order=True) == [("x", 0), ("x", 4)]
    assert slots("day10 day2", [20, 28], in_order=True) == [("x", 28), ("x", 20)]
    assert slots("01.02.2026 05.02.2026", [0, 4]) == [("x", 0), ("x", 4)]


def test_the_plants_of_a_table_are_found_within_names():
    found = slots("scan_WT-1_day1 scan_WT-1_day2 scan_WT-10_day1", plants=["WT_1", "WT_10"])
    assert found == [("WT_1", 1), ("WT_1", 2), ("WT_10", 1)]


@pytest.mark.parametrize(
    ("names", "days", "message"),
    [
        ("01.02.2026 05.02.2026", None, "01 February 2026 or 02 January 2026"),
        ("13.01.2026 01.14.2026", None, "day first and others the month"),
        ("2026-01-26_0001 2026-01-26_0002", None, "two pots, or two times"),
        ("friday monday", None, "which came first"),
        ("A_1 A_2 B_1 B_2", None, "are one plant"),
        ("1/1 1/2 2/1 2/2", None, "which number is the plant"),
        ("plant1 plant2 plant3", None, "two plants"),
        ("A/scan B/scan", None, "are one plant"),
        ("A_day1 B_day2", None, "no two scans are of one plant"),
        ("plant1_day1 plant2_day2", None, "no two scans are of one plant"),
        ("A_day4 B_day4", None, "are one plant"),
        ("day1 day01 day2", None, "one plant at one time"),
        ("day1 day2 final", None, "final does not"),
        ("day1", None, "two or more scans"),
        ("a1 a2 a3", [0, 1], "give 3 days, not 2"),
        ("a1 a2", [2, 1], "must increase"),
        ("a1 a2", [0, float("nan")], "not a number of days"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(names, days, message):
    with pytest.raises(UsageError, match=message):
        slots(names, days)


@pytest.mark.parametrize(
    ("title", "cells", "days"),
    [
        ("day", ["4,5", "Day 2", "10 DAS"], [4.5, 2, 10]),
        ("day", ["2026-01-26", "2026-01-28", "2026-02-01"], [0, 2, 6]),
        ("date", ["1/26/26", "2/3/26", "1/28/26"], [0, 8, 2]),
        ("date", ["26-Jan-26", "03-Feb-26", "Jan 28, 2026"], [0, 8, 2]),
        ("date", ["46048", "46056", "46048.5"], [0, 8, 0.5]),
        ("date", ["1/26/2026 9:00 AM", "1/26/2026 3:00 PM", "1/27/2026 09:00"], [0, 0.25, 1]),
    ],
)
def test_times_are_read_as_people_and_spreadsheets_write_them(title, cells, days):
    entries = [Entry(name, plant="A", **{title: cell}) for name, cell in zip("qzm", cells, strict=True)]
    assert [slot.day for slot in schedule(entries)] == days


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (Entry("b", plant="A"), "no day for b"),
        (Entry("b", day="2"), "no plant for b"),
        (Entry("b", plant="A", day="1"), "one plant at one time"),
        (Entry("b", plant="A", day="soon"), "'soon' is not a number"),
    ],
)
def test_a_table_with_a_gap_or_a_clash_is_refused(second, message):
    with pytest.raises(UsageError, match=message):
        schedule([Entry("a", plant="A", day="1"), second])


def test_time_spans_are_days():
    assert read_times([timedelta(0), np.timedelta64(36, "h"), 2]) == [0, 1.5, 2]
