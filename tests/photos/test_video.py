from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from petiole.core.errors import FileError
from petiole.photos import video
from petiole.photos.workspace import open_workspace

WALL = cv2.resize(np.random.default_rng(0).integers(256, size=(16, 80, 3), dtype=np.uint8), None, fx=4, fy=4)


def film(path, shifts, blurred=lambda number: False, rotation=0):
    """A camera that moves along a wall."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", 25, width=96, height=64, bit_rate=2_000_000)
        stream.set_display_rotation(rotation)
        for number, shift in enumerate(shifts):
            picture = np.ascontiguousarray(WALL[:, shift : shift + 96])
            picture = cv2.blur(picture, (5, 1)) if blurred(number) else picture
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return path


def frames(path):
    with open_workspace(path) as workspace:
        return {int(name[6:-4]): np.array(Image.open(workspace.images / name)) for name in workspace.photos}


def test_frames_are_sharp_and_spread_along_the_way_despite_a_pause(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "FRAMES", 10)
    shifts = [*range(0, 90, 3), *[90] * 60, *range(90, 180, 3)]
    taken = list(frames(film(tmp_path / "walk.mp4", shifts, blurred=lambda number: number % 3)))
    assert len(taken) == 10 and not any(number % 3 for number in taken)
    assert np.diff([shifts[number] for number in taken]).max() < 40


@pytest.mark.parametrize(("name", "rotation"), [("a.MOV", 90), ("a.mp4", -90), ("a.mkv", 0)])
def test_a_short_video_gives_all_its_frames_upright(tmp_path, name, rotation):
    film(tmp_path / name, range(0, 24, 3), rotation=rotation)
    found = frames(tmp_path)
    assert list(found) == list(range(8))
    assert np.abs(found[0] - np.rot90(WALL[:, :96], rotation // 90).astype(int)).mean() < 12


def test_a_tag_in_a_code_page_does_not_stop_a_video(tmp_path):
    path = film(tmp_path / "walk.mp4", range(0, 24, 3))
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", "Vidéo réalis".encode("cp1252")))
    assert len(frames(path)) == 8


def test_videos_that_cannot_be_used_are_named(tmp_path, monkeypatch):
    whole = film(tmp_path / "whole.mp4", range(50))
    (tmp_path / "cut.mp4").write_bytes(whole.read_bytes()[:3000])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile whole.mp4\n")
    film(tmp_path / "still.mp4", [0] * 50)
    causes = {"cut.mp4": "damaged", "list.mp4": "damaged", "still.mp4": "nothing moves", "": "holds 4 videos"}
    for name, cause in causes.items():
        with pytest.raises(FileError, match=cause):
            frames(Path(tmp_path, name))
    monkeypatch.setattr(video, "MOST_SECONDS", 1)
    with pytest.raises(FileError, match="longer than the limit"):
        frames(whole)
