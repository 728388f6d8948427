import numpy as np
import pytest
from photo_support import save_turned
from PIL import Image

from petiole.core.errors import FileError
from petiole.photos.copies import find_copies
from petiole.photos.images import find_photos, read_header, read_photo

ROWS, COLUMNS = np.indices((96, 64))
PICTURE = np.dstack([2 * ROWS, 3 * COLUMNS, ROWS + COLUMNS]).astype(np.uint8)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".heic"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_a_photo_is_upright_however_the_camera_was_held(tmp_path, suffix, orientation):
    path = tmp_path / f"a{suffix}"
    save_turned(PICTURE, path, orientation)
    header = read_header(path)
    assert header.size == (64, 96)
    assert np.abs(read_photo(path, 1000).astype(int) - PICTURE).mean() < 3
    assert (np.rot90(read_photo(path, 1000, upright=False), header.turns) == read_photo(path, 1000)).all()
    assert read_photo(path, 48).shape == (48, 32, 3)


def test_sixteen_bits_are_scaled_and_what_is_transparent_stays_hidden(tmp_path):
    Image.fromarray(PICTURE[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert np.abs(read_photo(tmp_path / "deep.png", 1000)[..., 1].astype(int) - PICTURE[..., 0]).max() <= 1
    Image.fromarray(np.dstack([PICTURE, np.uint8(255) * (ROWS < 40)])).save(tmp_path / "cut.png")
    assert (read_photo(tmp_path / "cut.png", 1000) == PICTURE * (ROWS < 40)[..., None]).all()


def test_photos_are_found_in_any_letter_case_and_in_the_order_of_their_numbers(tmp_path):
    for name in ("p10.JPG", "p2.heic", "p1.png", "._p1.png", "notes.txt", "Thumbs.db"):
        (tmp_path / name).touch()
    assert find_photos(tmp_path) == ["p1.png", "p2.heic", "p10.JPG"]


def test_a_copy_has_the_same_bytes_or_the_same_name_and_picture(tmp_path):
    turned_a_little = PICTURE.copy()
    turned_a_little[40, 30] += 5
    save_turned(PICTURE, tmp_path / "1.HEIC", 6)
    for name, picture in {
        "1.jpg": PICTURE,
        "2.png": turned_a_little,
        "2 (1).png": turned_a_little,
        "2.jpg": PICTURE[::-1],
    }.items():
        save_turned(picture, tmp_path / name, 1)
    names = np.array(["1.HEIC", "1.jpg", "2.png", "2 (1).png", "2.jpg"])
    assert names[find_copies(tmp_path, names)].tolist() == ["1.jpg", "2 (1).png"]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".heic"])
@pytest.mark.parametrize("share", [0, 0.1, 0.7])
def test_a_photo_that_was_cut_short_is_named(tmp_path, suffix, share):
    path = tmp_path / f"short{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(FileError, match=f"short{suffix}.*move it out"):
        read_photo(path, 1000)
