from pathlib import Path

import numpy as np
import pytest

from chainrule.teaching import text


def test_the_novel_opens_as_it_should_and_uses_every_token():
    train, validation = text.load_moby_dick()
    assert (train.shape, validation.shape) == ((1_021_278,), (62_076,))
    assert text.decode(train[:16]) == "call me ishmael."
    assert np.array_equal(np.unique(train), np.arange(39))


def test_the_test_chapters_are_not_shipped():
    with np.load(Path(text.__file__).parent / "data" / "moby_dick.npz") as stored:
        assert sorted(stored) == ["train", "validation"]


def test_capitals_are_encoded_as_small_letters():
    assert text.decode(text.encode("Call me,\nAhab!")) == "call me,\nahab!"


def test_a_character_without_a_token_is_named():
    with pytest.raises(ValueError, match="no token for '7é'"):
        text.encode("café 7")
