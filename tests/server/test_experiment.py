"""An experiment whose scans differ in format, scale and direction, and then change."""

from dataclasses import replace

import pytest
from tracking.seedlings import leaf_area, seedling

import petiole


def test_scans_are_tracked_as_the_app_shows_them_and_links_outlast_a_removal(app):
    scans = {}
    for day, name in ((0, "b.ply"), (2, "a.xyz"), (4, "c.ply")):
        cloud = seedling(day)
        if day == 4:  # In other units, and with y up.
            cloud = replace(cloud, xyz=cloud.xyz[:, [1, 2, 0]] / 4)
        scans[day] = app.add(cloud, name)
    app.ok("PATCH", "settings", {"units": "mm", "up": "z"})
    app.ok("PATCH", f"scans/{scans[4]}", {"up": "y", "scale": 4, "units": "mm"})
    rows = [["b.ply", "pea", "0"], ["a.xyz", "pea", "2"], ["c.ply", "pea", "4"]]
    app.ok("PUT", "experiment/design", {"titles": ["file", "plant", "day"], "rows": rows})
    app.run("experiment/track")

    def leaves():
        visits = app.ok("GET", f"experiment/series/{scans[2]}")
        return {one["day"]: {leaf["track_id"]: leaf for leaf in one["leaves"]} for one in visits}

    before = leaves()
    areas = [1e6 * before[day][1]["area"] for day in (0, 2, 4)]
    assert areas == pytest.approx([leaf_area(1, day) for day in (0, 2, 4)], rel=0.06)
    app.run("experiment/links", {"scan": scans[4], "leaf": before[4][1]["leaflet_id"], "track": None})
    assert app.ok("GET", "experiment")["warnings"] == []
    app.ok("DELETE", f"scans/{scans[0]}")
    assert app.post("/api/downloads/experiment").status_code == 409
    app.run("experiment/track")
    after = leaves()
    assert list(after) == [2, 4] and 1 in after[2] and 1 not in after[4] and len(after[4]) == len(before[4])
    assert (
        petiole.read(app.home / "workspace" / "experiment" / "results" / "c.ply").fields["track_id"].max() > 6
    )
    assert not (app.home / "workspace" / "experiment" / "results" / "b.ply").exists()
