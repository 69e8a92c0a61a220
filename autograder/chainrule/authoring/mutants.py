"""Mechanical mutants: a reference with one small change to an operator, an axis, an index, a constant or a name."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from chainrule.authoring.changes import changes, scope_of
from chainrule.submission.statement import called_name

FAR_FETCHED = ("name", "count")
"""Kinds that put one name for another, or one more or less. Nearly all of them only raise an error."""
_COUNTING = ("range", "ndindex", "arange", "zeros", "ones", "empty", "reshape", "pad", "transpose")


@dataclass(frozen=True)
class Mutant:
    name: str
    """The function, class or variable that was changed."""
    kind: str
    before: str
    after: str
    """The line that differs, as it was and as it is."""
    source: str
    clause: str | None
    """The change in words that give no line away, if a student could act on them."""


@dataclass(frozen=True)
class _Site:
    container: Any
    key: Any
    """Assigning to `container[key]` replaces the node in its tree."""
    node: ast.AST
    counting: bool
    """Whether the node is part of an index or a size."""
    parent: ast.AST

    @property
    def pattern(self) -> str:
        """Equal for places that differ only in their names, such as the updates of W and of b."""
        if isinstance(self.node, ast.Name | ast.Constant):
            return _without_names(self.parent) + ("" if isinstance(self.parent, ast.Call) else str(self.key))
        return _without_names(self.node)


def _without_names(node: ast.AST) -> str:
    return re.sub(r"id='\w+'", "", ast.dump(node))


def _sites(parent: ast.AST, counting: bool) -> Iterator[_Site]:
    """Every node below `parent` that may be changed."""
    if isinstance(parent, ast.Raise | ast.Assert | ast.JoinedStr):
        return
    # An axis has changes of its own, made in the call or at the shape that uses it.
    if isinstance(parent, ast.keyword) and parent.arg in ("axis", "keepdims"):
        return
    is_a_size = isinstance(parent, ast.Subscript) and getattr(parent.value, "attr", "") == "shape"
    for field, value in ast.iter_fields(parent):
        if field in ("annotation", "returns", "decorator_list") or (field == "slice" and is_a_size):
            continue
        inner = counting or field == "slice" or (field == "args" and called_name(parent) in _COUNTING)
        places: list[tuple[Any, Any]]
        places = [(value, k) for k in range(len(value))] if isinstance(value, list) else [(vars(parent), field)]
        for container, key in places:
            if isinstance(node := container[key], ast.AST):
                yield _Site(container, key, node, inner, parent)
                yield from _sites(node, inner)


def mutants_of(name: str, source: str, exercises: Collection[str], repeated: bool = False) -> Iterator[Mutant]:
    """The different mutants of one top-level statement.

    With `repeated`, also those that make the same slip at every place of one pattern, as a person would.
    """
    (tree,) = ast.parse(source).body
    scope = scope_of(tree, exercises)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) and node.body[1:]:
            del node.body[0]
    original = ast.unparse(tree)
    seen = {original}

    def made(kind: str, clause: str | None, edits: list[tuple[_Site, ast.AST]]) -> Iterator[Mutant]:
        for site, replacement in edits:
            site.container[site.key] = replacement
        text = ast.unparse(tree)
        for site, _ in edits:
            site.container[site.key] = site.node
        if text not in seen:
            seen.add(text)
            lines = zip_longest(original.split("\n"), text.split("\n"), fillvalue="")
            before, after = next(pair for pair in lines if pair[0] != pair[1])
            yield Mutant(name, kind, before.strip(), after.strip(), text, clause)

    alike: dict[tuple[str, str, int], list[tuple[_Site, ast.AST, str]]] = defaultdict(list)
    for site in list(_sites(tree, False)):
        for index, (kind, replacement, clause) in enumerate(changes(site.node, scope, site.counting)):
            yield from made(kind, clause, [(site, replacement)])
            if repeated and clause:
                alike[site.pattern, kind, index].append((site, replacement, clause))
    for (_, kind, _), group in alike.items():
        if 2 <= len(group) <= 4:
            clause = f"{group[0][2]}, and likewise in {'a second place' if len(group) == 2 else 'other places'}"
            yield from made(kind, clause, [(site, replacement) for site, replacement, _ in group])
