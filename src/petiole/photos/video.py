"""Sharp frames from a video, evenly spread along the camera's way."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np

from petiole.core.errors import FileError
from petiole.photos.images import shrunk
from petiole.photos.work import Progress

FRAMES = 40  # One every 9 degrees of a full circle.
MOST_SECONDS = 600
MOST_PIXELS = 8192 * 4320
_CANDIDATES = 5 * FRAMES
_LONGEST_SIDE = 1920  # Later stages use no more.
_SHARPNESS_SIDE, _MOTION_SIDE = 640, 128
_SHAKE = 0.1  # Pixels at `_MOTION_SIDE`. So much flow is only noise.
# Playlists, which name other files and addresses, are not among these.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpegts", "protocol_whitelist": "file"}


@dataclass(frozen=True, eq=False)
class _Candidate:
    number: int
    jpeg: bytes
    sharpness: float
    thumbnail: np.ndarray


def save_frames(video: Path, folder: Path, progress: Progress) -> None:
    """Save the best frames, upright, as ``frame_N.jpg``. All those of a very short video are taken."""
    with _opened(video) as container:
        candidates = list(_candidates(container, progress))
    if not candidates:
        raise FileError("the video has no frames")
    for chosen in _choose(candidates) if len(candidates) > FRAMES else candidates:
        (folder / f"frame_{chosen.number:05d}.jpg").write_bytes(chosen.jpeg)


def _candidates(container: av.container.InputContainer, progress: Progress) -> Iterator[_Candidate]:
    """Frames at even steps of time."""
    stream = container.streams.video[0]
    decoder = stream.codec_context
    if decoder.width * decoder.height > MOST_PIXELS:
        raise FileError("the video is larger than the limit of 8K; save it at a smaller size")
    _check_length((container.duration or 0) / av.time_base)
    count = sum(packet.size > 0 for packet in container.demux(stream))  # Not every header has it.
    _check_length(count / float(stream.average_rate or 30))
    wanted = set(np.linspace(0, count - 1, _CANDIDATES).round().tolist())
    container.seek(0)
    decoder.thread_type = "AUTO"
    stretch = float(stream.sample_aspect_ratio or 1)
    for number, frame in enumerate(container.decode(stream)):
        if number in wanted:
            progress("frames", number, count)
            yield _candidate(number, frame, stretch)


def _candidate(number: int, frame: av.VideoFrame, stretch: float) -> _Candidate:
    width, height = shrunk((round(frame.width * stretch), frame.height), _LONGEST_SIDE)
    image = frame.to_image(width=width, height=height, interpolation="AREA").rotate(
        frame.rotation, expand=True
    )
    image.save(jpeg := io.BytesIO(), "JPEG", quality=95)
    grey = np.asarray(image.convert("L"))
    middling, small = (
        cv2.resize(grey, shrunk(image.size, side), interpolation=cv2.INTER_AREA)
        for side in (_SHARPNESS_SIDE, _MOTION_SIDE)
    )
    return _Candidate(number, jpeg.getvalue(), float(cv2.Laplacian(middling, cv2.CV_32F).var()), small)


def _choose(candidates: list[_Candidate]) -> Iterator[_Candidate]:
    """The sharpest frame of each equal stretch of motion, so that a pause takes no more than one."""
    way = np.cumsum([0, *(_motion(one.thumbnail, other.thumbnail) for one, other in pairwise(candidates))])
    if not way[-1]:
        raise FileError("nothing moves in the video; walk around the plant, or turn it")
    place = way / way[-1] * (FRAMES - 1)
    off_middle = np.abs(place - place.round())
    # A frame at the edge of its stretch must be a quarter sharper, as it lies close to the next one's.
    merit = np.array([one.sharpness for one in candidates]) / (1 + off_middle**2)
    for stretch in np.unique(place.round()):
        yield candidates[np.where(place.round() == stretch, merit, -1).argmax()]


def _motion(first: np.ndarray, second: np.ndarray) -> float:
    """How far the quickest tenth of a picture moves. Behind a turntable, the rest is still."""
    flow = cv2.calcOpticalFlowFarneback(first, second, np.zeros(0), 0.5, 3, 9, 2, 5, 1.1, 0)
    return max(0.0, float(np.quantile(np.linalg.norm(flow, axis=-1), 0.9)) - _SHAKE)


def _check_length(seconds: float) -> None:
    if seconds > MOST_SECONDS:
        raise FileError(
            f"the video is longer than the limit of {MOST_SECONDS // 60} minutes; cut it to one plant"
        )


@contextmanager
def _opened(path: Path) -> Iterator[av.container.InputContainer]:
    try:
        with av.open(str(path.absolute()), options=_CONTAINERS) as container:
            if not container.streams.video or not container.streams.video[0].codec_context:
                raise FileError("the file holds no video that can be read")
            yield container
    except av.FFmpegError as error:
        raise FileError(f"the video is damaged or incomplete ({error.strerror}); copy it again") from error
