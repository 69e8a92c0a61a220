"""A user's own folder of pictures, with one sub-folder for each class."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from chainrule.errors import UserError

# Pillow knows more, but hands some of them, such as EPS, to other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM")
_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}


@dataclass(frozen=True)
class Pictures:
    X: np.ndarray
    """(m, C, size, size), from 0 for black to 1 for white."""
    labels: np.ndarray
    """(m,) indices into `class_names`."""
    class_names: tuple[str, ...]
    files: tuple[Path, ...]
    """Where each picture came from."""
    skipped: tuple[str, ...]
    """Each file that was left out, and why."""


def load_pictures(folder: str | Path, size: int = 28, colour: bool = False) -> Pictures:
    """The largest central square of each picture, scaled to size × size: one grey channel, or three with `colour`.

    Files that are not readable pictures are left out, with a warning. Raises `UserError` if a class has none.
    """
    if not isinstance(size, int | np.integer) or size < 1:
        raise UserError(f"size is the side of a picture in pixels, such as 28. It cannot be {size!r}.")
    root = Path(folder).expanduser()
    classes = _classes(root)
    skipped = [f"{path.name} is in no class's folder" for path in _visible(root) if path not in classes]
    images, labels, files = [], [], []
    for label, home in enumerate(classes):
        before = len(skipped)
        for path in _files(home):
            try:
                images.append(_read(path, size, colour))
            except Exception as error:  # Pillow's decoders raise many kinds of error on a damaged file.
                unknown = isinstance(error, Image.UnidentifiedImageError)
                reason = "is not a picture in a known format" if unknown else f"cannot be read ({error})"
                skipped.append(f"{path.relative_to(root).as_posix()} {reason}")
            else:
                labels.append(label)
                files.append(path)
        if label not in labels:
            found = _some(skipped[before:]) or "it is empty"
            raise UserError(f"{home} holds no readable picture: {found}. The formats are {', '.join(_FORMATS)}.")
    if skipped:
        warnings.warn(f"Left out of {root}: {_some(skipped)}.", stacklevel=2)
    names = tuple(home.name for home in classes)
    return Pictures(np.array(images, dtype=float), np.array(labels), names, tuple(files), tuple(skipped))


def _some(items: list[str]) -> str:
    return "; ".join(items[:3]) + (f"; and {len(items) - 3} more" if len(items) > 3 else "")


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith(".") and path.name not in _CLUTTER)
    except OSError as error:
        raise UserError(f"{folder} cannot be opened as a folder of pictures: {error.strerror}.") from None


def _classes(root: Path) -> list[Path]:
    classes = [path for path in _visible(root) if path.is_dir()]
    if len(classes) < 2:
        found = f"only {classes[0].name}/" if classes else "none"
        raise UserError(f"{root} needs a sub-folder for each class, such as cats/ and dogs/, but it has {found}.")
    if sum(path.name.lower() in _SPLITS for path in classes) > 1:
        names = ", ".join(f"{path.name}/" for path in classes)
        raise UserError(f"{root} holds {names}, which are parts of a data set and not classes. Give one of them.")
    return classes


def _files(folder: Path) -> list[Path]:
    """Links to folders are not followed here, since they can form a loop."""
    nested = (_files(path) if path.is_dir() and not path.is_symlink() else [path] for path in _visible(folder))
    return [file for files in nested for file in files]


def _read(path: Path, size: int, colour: bool) -> np.ndarray:
    if not path.is_file():
        raise OSError("it is not a regular file")
    with Image.open(path, formats=_FORMATS) as stored:
        # A JPEG decodes much faster at a fraction of its size.
        stored.draft(None, (4 * size, 4 * size))
        picture = ImageOps.exif_transpose(stored)
    if picture.mode[0] in "IF":
        planes = [_deep_grey(picture, stored.format)] * (3 if colour else 1)
    else:
        on_white = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
        planes = [np.asarray(band, np.float32) / 255 for band in on_white.convert("RGB" if colour else "L").split()]
    squares = [ImageOps.fit(Image.fromarray(plane), (size, size), Image.Resampling.BILINEAR) for plane in planes]
    return np.clip(np.array(squares), 0, 1)


def _deep_grey(picture: Image.Image, kind: str | None) -> np.ndarray:
    """Pillow's own conversion would turn every value above 255 white, and scientific cameras give such values."""
    values = np.asarray(picture, np.float32)
    if picture.mode.startswith("I;16") or (picture.mode == "I" and kind != "TIFF"):
        return values / 65535
    # 32-bit pixels have no standard white, so each picture gets its own range. Missing values become black.
    known = values[np.isfinite(values)]
    return np.nan_to_num((values - known.min()) / (np.ptp(known) or 1), posinf=1, neginf=0)
