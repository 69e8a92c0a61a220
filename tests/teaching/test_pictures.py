"""A user's own folder of pictures, and the simulated observations."""

import numpy as np
import pytest
from PIL import Image

from chainrule.errors import UserError
from chainrule.teaching import simulations
from chainrule.teaching.pictures import load_pictures


def put(path, picture=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (picture or Image.new("L", (9, 9))).save(path, **options)


def loaded(folder, name, picture, colour=False, **options):
    put(folder / "a" / name, picture, **options)
    put(folder / "b/other.png")
    return load_pictures(folder, 8, colour).X[0]


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("wide.JPG", Image.new("RGB", (640, 97), (102, 102, 102))),
        ("print.jpeg", Image.new("CMYK", (30, 50), (153, 153, 153, 0))),
        ("dot.bmp", Image.new("L", (1, 1), 102)),
        ("palette.gif", Image.new("L", (20, 20), 102).convert("P")),
        ("veil.png", Image.new("RGBA", (20, 20), (0, 0, 0, 153))),
        ("deep.png", Image.new("I;16", (20, 20), 26214)),
        ("deep.tif", Image.fromarray(np.full((20, 20), 26214, ">u2"))),
        ("deep.pgm", Image.new("I;16", (20, 20), 26214)),
        ("café [1].webp", Image.new("RGB", (20, 20), (102, 102, 102))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_same_grey_is_read_from_every_kind_of_file(tmp_path, name, picture, colour):
    np.testing.assert_allclose(loaded(tmp_path, name, picture, colour), np.full((1 + 2 * colour, 8, 8), 0.4), atol=0.01)


def test_colours_become_channels(tmp_path):
    image = loaded(tmp_path, "a.png", Image.new("RGB", (9, 9), (255, 51, 0)), colour=True)
    np.testing.assert_allclose(image[:, 3, 3], [1, 0.2, 0], atol=1e-6)


def test_floats_get_their_own_range(tmp_path):
    values = np.tile(np.linspace(-3000, 4000, 8, dtype=np.float32), (8, 1))
    values[0, 3] = np.nan
    image = loaded(tmp_path, "a.tiff", Image.fromarray(values))
    np.testing.assert_allclose(image[0, 1], np.linspace(0, 1, 8), atol=1e-6)
    assert image[0, 0, 3] == 0


def test_a_photograph_is_turned_upright_and_cut_to_its_centre(tmp_path):
    pixels = np.zeros((8, 24), np.uint8)
    pixels[:, 8:12] = 255
    (exif := Image.Exif())[0x0112] = 6  # To be turned clockwise, so that left becomes top.
    image = loaded(tmp_path, "a.png", Image.fromarray(pixels), exif=exif)
    np.testing.assert_allclose(image[0, :, 0], [1, 1, 1, 1, 0, 0, 0, 0])


def test_stray_and_damaged_files_are_left_out_and_named(tmp_path):
    for name in ("dogs/1.png", "cats/2.png", "cats/indoors/1.png", ".cache/1.png", "__MACOSX/cats/1.png", "loose.png"):
        put(tmp_path / name)
    put(tmp_path / "dogs/no extension", format="JPEG")
    put(tmp_path / "dogs/cut.png", Image.effect_noise((64, 64), 50))
    (tmp_path / "dogs/cut.png").write_bytes((tmp_path / "dogs/cut.png").read_bytes()[:500])
    for name in ("cats/notes.txt", "cats/Thumbs.db", "cats/._2.png", "cats/empty.jpg"):
        (tmp_path / name).touch()
    with pytest.warns(UserWarning, match="loose.png is in no class's folder"):
        pictures = load_pictures(str(tmp_path))
    assert (pictures.class_names, pictures.labels.tolist()) == (("cats", "dogs"), [0, 0, 1, 1])
    assert pictures.X.shape == (4, 1, 28, 28) and pictures.files[1] == tmp_path / "cats/indoors/1.png"
    left_out = [line.split()[0] for line in pictures.skipped]
    assert left_out == ["loose.png", "cats/empty.jpg", "cats/notes.txt", "dogs/cut.png"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ([], "cannot be opened as a folder"),
        (["cat.1.png", "dog.1.png"], "needs a sub-folder for each class, such as cats/ and dogs/, but it has none"),
        (["pets/cats/1.png", "pets/dogs/1.png"], "it has only pets/"),
        (["train/cats/1.png", "Test/cats/1.png"], "parts of a data set and not classes"),
        (["cats/1.png", "dogs/.1.png"], "dogs holds no readable picture: it is empty"),
        (["cats/1.png", "dogs/1.eps"], "dogs/1.eps is not a picture in a known format"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(tmp_path, files, words):
    for name in files:
        put(tmp_path / "data" / name)
    with pytest.raises(UserError, match=words):
        load_pictures(tmp_path / "data")


@pytest.mark.parametrize("seed", range(5))
def test_the_chirp_is_lost_in_the_noise_and_found_by_its_template(seed):
    recording = simulations.chirp(np.random.default_rng(seed))
    assert np.abs(recording.strain).max() < 5
    assert abs(np.correlate(recording.strain, recording.template).argmax() - recording.start) <= 1


def test_galaxies_are_repeatable_and_brightness_does_not_give_their_kind_away():
    (X, labels), (again, _) = (simulations.galaxies(np.random.default_rng(0), 200) for _ in range(2))
    assert X.shape == (200, 1, 28, 28) and labels.sum() == 100 and (again == X).all()
    brightness = X.mean(axis=(1, 2, 3))
    assert abs(np.corrcoef(brightness, labels)[0, 1]) < 0.25


def test_jiggling_moves_each_image_a_little_and_its_channels_together():
    X = np.zeros((50, 2, 20, 30))
    X[:, :, 8:12, 13:17] = 1
    moved = simulations.jiggle(X, np.random.default_rng(0))
    centres = np.array([np.argwhere(image[0]).mean(axis=0) for image in moved])
    assert (moved[:, 0] == moved[:, 1]).all()
    assert np.abs(centres - [9.5, 14.5]).max() < 2.5 and centres.std(axis=0).min() > 0.5
