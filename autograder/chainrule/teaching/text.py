"""Moby-Dick as tokens, one for each character. Its credit lies beside the data, in data/moby_dick.LICENSE.txt."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

ALPHABET = "\n !\"'(),-.:;?abcdefghijklmnopqrstuvwxyz"


def encode(text: str) -> np.ndarray:
    """The (n,) tokens of a text: each character's place in ALPHABET. Capitals count as small letters."""
    text = text.lower()
    if unknown := sorted(set(text) - set(ALPHABET)):
        raise ValueError(f"There is no token for {''.join(unknown)!r}. The alphabet is {ALPHABET!r}.")
    return np.fromiter(map(ALPHABET.index, text), int, len(text))


def decode(tokens: Iterable[int]) -> str:
    """The text that a sequence of tokens stands for."""
    return "".join(ALPHABET[token] for token in tokens)


def load_moby_dick() -> tuple[np.ndarray, np.ndarray]:
    """(train, validation): the tokens of two sets of whole chapters. The test chapters are not in this package."""
    with np.load(Path(__file__).parent / "data" / "moby_dick.npz") as stored:
        return encode(stored["train"].tobytes().decode()), encode(stored["validation"].tobytes().decode())
