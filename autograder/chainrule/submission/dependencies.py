"""Which statements provably cannot affect a name, so that a run of the notebook may leave them out.

A name is *fixed* if only simple statements bind it, from other fixed names: it holds a function, a library or a
constant, which using it cannot change. Any other may hold something that changes, so every statement that can get at
it is run, and so is all that this one needs. State without a name gets one here: each attribute, the files, NumPy's
generator. Where the text does not show what a statement can get at, everything is run.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct

from chainrule.submission.magics import RUN_FILE
from chainrule.submission.statement import Statement, by_code

_FILES, _GENERATOR, _OUTPUTS, _PYTHON = "<files>", "<generator>", "<outputs>", "<python>"
ANY_ATTRIBUTE = "<attributes>"
# Modules in which a notebook keeps nothing that an answer could read.
_STATELESS = """
    IPython abc chainrule cmath collections copy dataclasses enum fractions functools itertools math matplotlib
    numbers numpy operator pandas scipy sklearn statistics sympy time torch tqdm typing warnings
"""
_LIBRARIES = frozenset(_STATELESS.split())
_INTROSPECTION = {"exec", "eval", "globals", "locals", "vars", "setattr", "delattr", "__builtins__", RUN_FILE}
_HIDDEN_ACCESS = re.compile(
    r"__dict__|__globals__|__setattr__|sys\.modules|_getframe|currentframe|(?:import|from) (?:builtins|__main__)"
    r"|get_ipython(?!\(\)\.run_\w+\('(?:timeit|writefile|file|cd|env)')|'timeit'.*(?:global |\.\w+ *[-+*/]?=[^=])"
)
_USES_FILES = re.compile(r"\.(?:load|save|genfrom|fromfile|tofile|read_|to_csv)\w*\(|\('(?:writefile|file|cd|env)'")
_USES_GENERATOR = re.compile(r"\brandom\.(?!default_rng|Generator|RandomState)|import.*random|random import")
_CANNOT_FAIL = re.compile(r"import (math|numpy|matplotlib\.pyplot)( as \w+)?|from collections\.abc import Callable")
_AN_OUTPUT = re.compile(r"_{1,3}|_i{1,3}|_i?\d+|Out|In|_oh|_ih")


@by_code
def needs_ipython(statement: Statement) -> bool:
    return "get_ipython" in statement.reads or any(map(_AN_OUTPUT.fullmatch, statement.reads))


class _Access(Struct, frozen=True):
    reads: frozenset[str]
    writes: frozenset[str]
    """Otherwise than by binding a name, now or when a function in it is called."""
    is_hidden: bool
    """It may read or change anything."""


def _attributes(text: str) -> set[str]:
    return {f".{name}" for name in re.findall(r"\.\s*([^\W\d]\w*)", text)}


def _stored_attributes(statement: Statement) -> set[str]:
    """Those of `self` aside, since an instance is never fixed."""
    return {
        _PYTHON if node.attr.startswith("__") else f".{node.attr}"
        for node in statement.nodes
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)
        if getattr(node.value, "id", "") != "self"
    }


def _annotated(statement: Statement) -> set[str]:
    """The names in its annotations, which a decorator such as `dataclass` looks up."""
    annotations = filter(None, (getattr(node, "annotation", None) for node in statement.nodes))
    return {node.id for annotation in annotations for node in ast.walk(annotation) if isinstance(node, ast.Name)}


@by_code
def _access(statement: Statement) -> _Access:
    code, star = statement.code, statement.star
    reads, stored = _attributes(code) | statement.reads, _stored_attributes(statement)
    writes = stored.union(statement.rebinds, [ANY_ATTRIBUTE] if stored else [])
    if "attr" in code and re.search("getattr|hasattr|attrgetter", code):
        reads.add(ANY_ATTRIBUTE)
    if "@" in code and not statement.is_simple:
        reads |= _annotated(statement)
    if statement.may_import - _LIBRARIES or reads & {"open", "__import__"} or _USES_FILES.search(code):
        reads.add(_FILES)
    if _USES_GENERATOR.search(code):
        reads.add(_GENERATOR)
    if any(map(_AN_OUTPUT.fullmatch, statement.reads)):
        reads.add(_OUTPUTS)
    if star or "setrecursionlimit" in code:
        writes.add(_PYTHON)
    hidden = bool(reads & _INTROSPECTION or _HIDDEN_ACCESS.search(code) or (star and _FILES in reads))
    if hidden:
        writes.add(_PYTHON)
    return _Access(frozenset(reads), frozenset(writes), hidden)


@by_code
def _only_binds(statement: Statement) -> bool:
    if not statement.is_import:
        return statement.is_simple
    return not statement.star and _access(statement).reads.isdisjoint((_FILES, _GENERATOR))


@by_code
def _may_look_around(statement: Statement) -> bool:
    unusual = "__" in statement.code or ("import" in statement.code and not statement.is_import)
    return unusual or needs_ipython(statement) or not statement.reads.isdisjoint(_INTROSPECTION)


def imports_own_names(statement: Statement) -> bool:
    """Whether this is `%run` or `import *` of a module that may be the student's."""
    return statement.star is not None and _FILES in _access(statement).reads


class Dependencies:
    def __init__(self, statements: list[Statement]) -> None:
        self._statements = statements
        self._binders: dict[str, list[Statement]] = defaultdict(list)
        for statement in statements:
            for name in statement.binds:
                self._binders[name].append(statement)
        self._readers: dict[str, list[Statement]] = defaultdict(list)
        self._writers: dict[str, list[Statement]] = defaultdict(list)
        self._changeable: set[str] = set()
        self.active = {statement for statement in statements if not _only_binds(statement)}
        """The statements that may do more than bind a fixed name."""
        # A notebook of answers alone is the usual case, and needs no more than this.
        self._is_quiet = not self.active and not any(map(_may_look_around, statements))
        if not self._is_quiet:
            self._find_what_can_change()

    def _find_what_can_change(self) -> None:
        for statement in self._statements:
            for name in _access(statement).reads:
                self._readers[name].append(statement)
            for name in _access(statement).writes:
                self._writers[name].append(statement)
        waiting = [_FILES, _GENERATOR, _OUTPUTS, *self._writers]
        waiting += (name for statement in self.active for name in statement.binds)
        while waiting:
            if (name := waiting.pop()) not in self._changeable:
                self._changeable.add(name)
                for reader in self._readers[name]:
                    # A simple statement can keep hold of such a value too, under a new name or as a default.
                    keeps = name in reader.evaluates or (not name.isidentifier() and reader.evaluates)
                    if keeps and reader not in self.active:
                        self.active.add(reader)
                        waiting += reader.binds

    @cached_property
    def binds_unseen_names(self) -> bool:
        return not self._is_quiet and any(
            statement.star or _access(statement).is_hidden for statement in self._statements
        )

    def needed(self, names: Iterable[str], whole_cells: bool = False) -> list[Statement]:
        """In order. With `whole_cells`, also whatever could end a cell, by failing, before one of them is reached."""
        chosen: set[Statement] = set()
        wanted, watched = {_PYTHON, *names}, set()
        to_want, to_watch, to_choose = list(wanted), list[str](), list[Statement]()

        def follow(statements: list[Statement]) -> None:
            """These can get at something that matters. A function that does so matters only where it is used."""
            for statement in statements:
                if statement in self.active:
                    to_choose.append(statement)
                else:
                    to_watch.extend(statement.binds)

        while to_want or to_watch or to_choose:
            if to_want:
                to_choose += self._binders.get(name := to_want.pop(), ())
                follow(self._writers.get(name, []))
                if name in self._changeable:
                    to_watch.append(name)
            elif to_watch:
                if (name := to_watch.pop()) not in watched:
                    watched.add(name)
                    follow(self._readers.get(name, []))
            elif (statement := to_choose.pop()) not in chosen:
                chosen.add(statement)
                reads = statement.reads if self._is_quiet else _access(statement).reads
                if not self._is_quiet and (_access(statement).is_hidden or _OUTPUTS in reads):
                    return list(self._statements)
                to_want += reads - wanted
                wanted |= reads
                if statement in self.active:
                    to_watch += [*statement.binds, _OUTPUTS] if statement.is_displayed else statement.binds
                if whole_cells and (before := self._previous.get(statement)):
                    to_choose.append(before)
        return [statement for statement in self._statements if statement in chosen]

    @cached_property
    def _previous(self) -> dict[Statement, Statement]:
        """For each statement, the last one above it in its cell that could fail."""
        previous, last = {}, None
        for statement in self._statements:
            if last and last.cell == statement.cell:
                previous[statement] = last
            last = last if _CANNOT_FAIL.fullmatch(statement.code) else statement
        return previous
