"""Answers that are .npz files: a probe that reads one, and the first steps of its judge."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from chainrule.suite.compare import Wrong, as_array, require

_SAVE_AGAIN = "Save it again with the notebook's cell."


def read_arrays(names: Sequence[str], megabytes: int, path: Path, *args: Any) -> dict[str, Any] | str:
    """The named arrays in the file, or a sentence on what is wrong with it. Nothing is ever unpickled."""
    too_large = f"holds more than {megabytes} MB, which is more than the largest network allowed"
    if path.stat().st_size > megabytes << 20:
        return too_large
    arrays: dict[str, Any] = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > megabytes << 20:
                return too_large
            for member in archive.namelist()[:50]:
                name = member.removesuffix(".npy")
                arrays[name] = None
                if name in names:
                    try:
                        arrays[name] = np.lib.format.read_array(archive.open(member), allow_pickle=False)
                    except (ValueError, MemoryError):
                        return f"has a {name} that is not a plain array: it is pickled Python objects, or damaged"
                    if arrays[name].dtype.kind not in "iuf":
                        return f"has a {name} that does not hold real numbers"
    except Exception:
        return "is not a file that np.savez wrote, or it is damaged"
    return arrays


def require_arrays(result: Any, names: Sequence[str]) -> dict[str, np.ndarray]:
    """What `read_arrays` returned, if it has all these arrays."""
    if not isinstance(result, dict):
        raise Wrong(f"Your weights file {str(result)[:200]}. {_SAVE_AGAIN}", "unreadable-weights")
    missing, held = ", ".join(name for name in names if name not in result), ", ".join(map(str, result))[:200]
    require(
        not missing,
        f"Your weights file lacks {missing}. It holds {held or 'nothing'}. {_SAVE_AGAIN}",
        "missing-weights",
    )
    return {name: as_array(result[name], name) for name in names}


def require_finite(arrays: dict[str, np.ndarray]) -> None:
    for name, array in arrays.items():
        advice = "Test your gradients, or lower the learning rate."
        require(
            np.isfinite(array).all(),
            f"Your {name} holds NaN or infinity, so training blew up. {advice}",
            "weights-not-finite",
        )
