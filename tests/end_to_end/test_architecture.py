"""The engine is put together as its page says."""

import ast
import re
import sys

import pytest

from chainrule.cli import COMMANDS
from support import ROOT, run

ENGINE = ROOT / "autograder/chainrule"


def test_imports_point_one_way():
    table = (
        (ROOT / "docs/architecture.md").read_text(encoding="utf-8").partition("## The engine")[2].partition("## ")[0]
    )
    rows = [re.findall(r"`(\w+)`", line.split("|")[1]) for line in table.splitlines() if line.startswith("| `")]
    level = {part: number for number, row in enumerate(rows) for part in row}
    wrong = []
    for path in ENGINE.rglob("*.py"):
        part = path.relative_to(ENGINE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("chainrule."):
                other = node.module.split(".")[1]
                wrong += [(path.name, other)] * (other != part and level[other] >= level[part])
    assert not wrong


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
