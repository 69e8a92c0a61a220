"""MNIST's handwritten digits. The credit and licence lie beside the data, in data/mnist_train.LICENSE.txt."""

from pathlib import Path

import numpy as np

VALIDATION = 500


def load_digits() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """(X_train, labels_train, X_validation, labels_validation): 3,500 and 500 digits, always the same ones.

    Images are (m, 1, 28, 28), from 0 for paper to 1 for ink. The test part is not in this package.
    """
    X, labels = _digits(slice(None))
    return X[:-VALIDATION], labels[:-VALIDATION], X[-VALIDATION:], labels[-VALIDATION:]


def validation_digits() -> tuple[np.ndarray, np.ndarray]:
    return _digits(slice(-VALIDATION, None))


def _digits(part: slice) -> tuple[np.ndarray, np.ndarray]:
    with np.load(Path(__file__).parent / "data" / "mnist_train.npz") as stored:
        return stored["images"][part, None] / 255, stored["labels"][part].astype(int)
