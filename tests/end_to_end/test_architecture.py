"""The engine is put together as its page says."""

import re
import sys

import pytest

from chainrule.cli import COMMANDS
from support import ROOT, run

LIGHT = {"start", "collect", "export"}
SYMBOLIC = {"exam", "practice", "audit"}


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_a_command_imports_only_what_it_needs(command):
    done = run(sys.executable, "-X", "importtime", "-m", "chainrule", *filter(None, [command]), "--help")
    assert done.returncode == 0
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.M))
    unneeded = {"nbgrader", "nbformat", "jupytext", "sqlalchemy", "matplotlib", "IPython", "pytest"}
    unneeded |= {"numpy"} if command in ("", *LIGHT) else set()
    unneeded |= set() if command in SYMBOLIC else {"sympy"}
    assert not imported & unneeded


def test_links_in_the_docs_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            assert (linked := page.parent / (target or page.name)).exists(), (page.name, target)
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", linked.read_text(encoding="utf-8"))
                assert anchor in {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
