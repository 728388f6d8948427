from datetime import date

import numpy as np
import polars as pl
import pytest
from tracking.seedlings import each_its_own, leaf_area, seedling, tracks_by_leaf

import petiole
from petiole.core.errors import CloudError
from petiole.tracking.figures import plan_figures
from petiole.tracking.growth import Visit, tabulate_growth
from petiole.tracking.schedule import Slot
from petiole.tracking.tracker import Links

DAYS = [0, 2, 6]


@pytest.fixture(scope="module")
def tracked():
    return petiole.track([seedling(day, turn=40 * day) for day in DAYS], days=DAYS, units="mm", up="z")


def visits_of(areas, days, doubtful=(), plant="A", **values):
    """The scans of a plant whose one leaf has these areas, or is absent where the area is 0."""
    visits = []
    for scan, (area, day) in enumerate(zip(areas, days, strict=True), 1):
        ids = np.ones(int(area != 0), int)
        links = {1: Links(ids, ids, ids == scan, np.full(len(ids), scan in doubtful))}
        whole = {"plant_id": 1, "unit": "file", "leaf_area": area, "height": 1.0}
        leaf = {"plant_id": 1, "leaflet_id": 1, "unit": "file", "area": area}
        visits.append(Visit(Slot(plant, scan, day), "a.ply", links, [whole], [leaf], {1: values}))
    return visits


def one_leaf(*arguments, **options):
    return tabulate_growth(visits_of(*arguments, **options))


def draw_curves(growth):
    return plan_figures(growth)["growth.png"]()


def test_the_table_gives_each_leaf_its_true_area_over_time(tracked):
    assert tracks_by_leaf(tracked.clouds) == each_its_own(7)
    assert tracked.leaves.height == 4 + 5 + 7
    for track, day, area in tracked.leaves.select("track_id", "day", "area").rows():
        assert area == pytest.approx(leaf_area(track, day) * 1e-6, rel=0.1)


def test_tracks_say_when_each_leaf_was_seen(tracked):
    seen = tracked.tracks.select("track_id", "first_day", "last_day", "scans").rows()
    assert seen[3:] == [(4, 0, 6, 3), (5, 2, 6, 2), (6, 6, 6, 1), (7, 6, 6, 1)]


def test_rates_span_the_scans_in_which_a_leaf_was_absent_or_not_measured():
    leaves = one_leaf([1.0, 3.0, 0, None, 12.0], [0, 2, 3, 4, 5]).leaves
    assert leaves["scan"].to_list() == [1, 2, 4, 5]
    assert leaves["area_rate"].to_list() == [None, 1, None, 3]
    assert leaves["relative_area_rate"].drop_nulls().to_list() == pytest.approx(
        [np.log(3) / 2, np.log(4) / 3]
    )


def test_a_plant_has_its_growth_rates_and_the_pace_of_its_new_leaves(tracked):
    areas = [sum(leaf_area(leaf, day) for leaf in range(1, 8)) * 1e-6 for day in DAYS]
    last = tracked.plants.row(-1, named=True)
    assert last["leaf_area_rate"] == pytest.approx((areas[2] - areas[1]) / 4, rel=0.1)
    assert last["relative_leaf_area_rate"] == pytest.approx(np.log(areas[2] / areas[1]) / 4, rel=0.1)
    assert tracked.plants["new_leaves"].to_list() == [None, 1, 2]
    assert tracked.plants["leaf_appearance_rate"].to_list() == [None, 0.5, 0.5]
    [rates] = tracked.rates.to_dicts()
    assert rates["relative_leaf_area_rate"] == pytest.approx(np.polyfit(DAYS, np.log(areas), 1)[0], rel=0.1)
    assert rates["phyllochron"] == pytest.approx(2)


@pytest.fixture(scope="module")
def groups():
    """Three wet plants and a dry one, each scanned a quarter of an hour after the last."""
    plants = [("wet", [1.0, 2.0]), ("wet", [2.0, 4.0]), ("wet", [3.0, 9.0]), ("dry", [1.0, 1.5])]
    visits = [
        visit
        for n, (water, areas) in enumerate(plants)
        for visit in visits_of(areas, [n / 100, 3 + n / 100], plant=f"p{n}", water=water)
    ]
    return tabulate_growth(visits, ["water"])


def test_the_summary_has_the_mean_and_its_standard_error_for_each_round_of_scans(groups):
    assert groups.summary.filter(trait="leaf_area").select("water", "day", "n", "mean", "se").rows() == [
        ("dry", 0.015, 1, 1.0, None),
        ("dry", 3.015, 1, 1.5, None),
        ("wet", 0.015, 3, 2.0, pytest.approx(1 / 3**0.5)),
        ("wet", 3.015, 3, 5.0, pytest.approx((13 / 3) ** 0.5)),
    ]


def test_a_figure_shows_the_summary(groups):
    figure = plan_figures(groups)["figures/leaf_area.svg"]()
    assert [text.get_text() for text in figure.legends[0].texts] == ["dry (n = 1)", "wet (n = 3)"]
    means, _, (bars,) = figure.axes[0].containers[1].lines
    assert means.get_ydata().tolist() == [2, 5]
    assert np.ptp(bars.get_segments()[1][:, 1]) == pytest.approx(2 * (13 / 3) ** 0.5)


def test_without_days_there_are_no_rates_and_the_curves_run_over_scans():
    growth = one_leaf([1.0, 2.0], [None, None])
    assert growth.leaves["area_rate"].to_list() == [None, None]
    assert draw_curves(growth).axes[0].get_xlabel() == "Scan"


def test_the_curves_show_the_table(tracked):
    area, _, total, _ = draw_curves(tracked).axes
    [fifth] = [line for line in area.lines if line.get_label() == "5"]
    expected = tracked.leaves.filter(pl.col("track_id") == 5).select("day", 1e4 * pl.col("area"))
    np.testing.assert_allclose(fifth.get_xydata(), expected)
    np.testing.assert_allclose(
        total.lines[0].get_xydata(), tracked.plants.select("day", 1e4 * pl.col("leaf_area"))
    )
    assert area.get_ylabel() == "Leaf area (cm²)"


def test_doubtful_links_are_marked_on_the_curves():
    _, marks = draw_curves(one_leaf([1.0, 2.0, 3.0], [0, 1, 2], doubtful=[2])).axes[0].lines
    assert marks.get_xydata().tolist() == [[1, 2]]


def test_a_plant_without_leaves_has_empty_tables_and_curves():
    growth = one_leaf([0, 0], [0, 1])
    assert growth.leaves.is_empty() and growth.tracks.is_empty()
    assert not draw_curves(growth).axes[0].lines


def test_python_takes_dates():
    growth = petiole.track([seedling(0), seedling(2)], days=[date(2026, 2, 27), "1 March 2026"], up="z")
    assert growth.plants.select("day", "date").rows() == [(0, "2026-02-27"), (2, "2026-03-01")]


def test_python_takes_a_folder(tmp_path):
    for day in (8, 10):
        petiole.write(seedling(day), tmp_path / f"day{day}.ply")
    assert petiole.track(tmp_path, up="z").plants["blade_count"].to_list() == [8, 9]


def test_an_error_names_its_scan():
    unnumbered = seedling(2)
    del unnumbered.fields["leaflet_id"]
    with pytest.raises(CloudError, match=r"scan 2: .* no field 'leaflet_id'"):
        petiole.track([seedling(0), unnumbered], up="z")
