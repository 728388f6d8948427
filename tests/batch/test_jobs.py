from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from petiole.batch import Segment, plan_batch
from petiole.models.registry import find_model


@pytest.fixture(scope="module")
def model():
    return find_model("organs")


def make(root, names):
    paths = [root / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


@pytest.mark.parametrize(
    ("names", "format", "outputs"),
    [
        (["a.xyz", "b.pcd", "c.v2.LAZ"], None, ["a.xyz", "b.ply", "c.v2.laz"]),
        (["a.xyz", "a.ply"], "ply", ["a_xyz.ply", "a.ply"]),
        (["day1/a.ply", "day2/a.ply", "day2/b.ply"], None, ["day1/a.ply", "day2/a.ply", "b.ply"]),
        (["plants.csv"], None, ["plants_segmented.csv"]),
        (["out/a.ply"], None, ["a_segmented.ply"]),
    ],
)
def test_an_output_has_its_inputs_name_unless_that_is_taken(names, format, outputs, model, tmp_path):
    plan = plan_batch(make(tmp_path, names), tmp_path / "out", Segment(model, format=format))
    assert [job.output for job in plan.jobs] == outputs


NAMES = st.tuples(
    st.sampled_from(["", "out/", "x/", "out/x/"]),
    st.sampled_from(["a", "A", "a_segmented", "a_xyz"]),
    st.sampled_from([".ply", ".xyz", ".pcd"]),
).map("".join)


@given(names=st.lists(NAMES, min_size=1, max_size=12, unique=True), format=st.sampled_from([None, "ply"]))
def test_no_output_is_an_input_or_another_output_in_any_letter_case(names, format, model, tmp_path_factory):
    root = tmp_path_factory.mktemp("jobs")
    paths = make(root, names)
    jobs = plan_batch(paths, root / "out", Segment(model, format=format)).jobs
    assert len({job.output.casefold() for job in jobs}) == len({job.file for job in jobs}) == len(paths)
    assert not any((root / "out" / job.output).exists() for job in jobs)


def test_an_input_is_protected_through_a_link(model, tmp_path):
    make(tmp_path, ["scans/a.ply"])
    Path(tmp_path / "out").symlink_to(tmp_path / "scans")
    (job,) = plan_batch([tmp_path / "scans/a.ply"], tmp_path / "out", Segment(model)).jobs
    assert job.output == "a_segmented.ply"


def test_damaged_records_beside_the_scans_do_not_stop_a_run_into_another_folder(model, tmp_path):
    make(tmp_path, ["scans/a.ply", "scans/.petiole/damaged.json"])
    assert len(plan_batch([tmp_path / "scans"], tmp_path / "out", Segment(model)).jobs) == 1
