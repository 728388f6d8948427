"""What a notebook shows of a cloud and of a result."""

import pytest

import petiole
from petiole.simulation import simple_plant

browser = pytest.importorskip("browser")
pytestmark = pytest.mark.skipif(not browser.CHROMIUM, reason="needs Chromium")


def test_a_cloud_and_a_result_are_pictures_and_the_result_turns():
    cloud = simple_plant(points=1500)
    result = petiole.from_labels(cloud, label_field="true_class", instance_field="true_instance", up="z")
    with browser.chromium() as chromium:
        page = chromium.new_page(viewport={"width": 400, "height": 1000}, offline=True)
        page.set_default_timeout(300_000)
        page.set_content(cloud._repr_html_() + result._repr_html_())
        bare, labelled = page.main_frame.child_frames
        assert [frame.input_value("select") for frame in (bare, labelled)] == ["own", "leaf"]
        canvas = labelled.locator("canvas[aria-busy=false]")
        before = canvas.screenshot()
        canvas.press("ArrowLeft")
        assert canvas.screenshot() != before
