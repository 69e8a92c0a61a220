"""`check --watch` in a terminal."""

import shutil
import sys

import pytest

from support import ROOT


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_keys_for_hint_next_and_list(workspace):
    import pexpect

    arguments = ["-m", "chainrule", "check", "00", "--watch"]
    with pexpect.spawn(sys.executable, arguments, cwd=workspace, encoding="utf-8", timeout=30) as terminal:

        def press(key, shown):
            terminal.expect_exact("q quit")
            terminal.send(key)
            terminal.expect_exact(shown)

        press("h", "  1. ")
        press("n", "○ center")
        press("l", "bell_prime")
        shutil.copy(ROOT / "source/00-warmup/warmup.ipynb", workspace / "00-warmup")
        terminal.expect_exact("3/3")
        press("n", "01-perceptron")
        terminal.send("q")
        assert terminal.wait() == 0
