"""Pieces of an answer that stand by themselves: a whole function, or some of its lines made into one."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from random import Random
from typing import Any

from chainrule.submission.program import Program
from chainrule.submission.statement import called_name

PART = "part"
"""The name of a function that is made of some lines."""
_LIBRARIES = {"numpy", "math", "itertools", "functools", "operator", "collections", "copy", "types", "dataclasses"}
_MAX_STATEMENTS, _MAX_PARTS = 4, 8


class _Stripper(ast.NodeTransformer):
    """Without what could give an answer away or does nothing for it: docstrings, annotations, prints and asserts."""

    def visit(self, node: Any) -> Any:
        self.generic_visit(node)
        match node:
            case ast.Expr(ast.Constant()) | ast.Assert() | ast.AnnAssign(value=None):
                return None
            case ast.Expr(call) if called_name(call) in ("print", "display"):
                return None
            case ast.AnnAssign(target, _, value) if value:
                return ast.Assign([target], value, lineno=0)
            case ast.arg():
                node.annotation = None
            case ast.FunctionDef():
                node.returns = None
        if getattr(node, "body", None) == []:
            node.body = [ast.Pass()]
        return node


@lru_cache(maxsize=4096)
def as_shown(code: str) -> str:
    """A top-level statement as a paper shows it, with one statement on each line."""
    tree = _Stripper().visit(ast.parse(code))
    match tree.body:
        case [ast.Assign([ast.Name(name)], ast.Lambda(args, body))]:
            return f"def {name}({ast.unparse(args)}):\n    return {ast.unparse(body)}"
    return ast.unparse(tree)


def functions_in(source: str) -> Iterator[tuple[str, ast.FunctionDef]]:
    for node in ast.parse(source).body:
        for inner in node.body if isinstance(node, ast.ClassDef) else [node]:
            if isinstance(inner, ast.FunctionDef):
                yield inner.name if inner is node else f"{getattr(node, 'name', '')}.{inner.name}", inner


def _mentions(node: Any) -> Iterator[tuple[str, bool]]:
    """Each variable in the order of running, and whether it is read. `self.W` counts as one."""
    match node:
        case ast.Attribute(ast.Name("self"), attribute, context):
            yield f"self.{attribute}", isinstance(context, ast.Load)
        case ast.Name(name, context):
            yield name, isinstance(context, ast.Load)
        case ast.arg(name) | ast.FunctionDef(name):
            yield name, False
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.AugAssign):
        yield from ((name, True) for name, _ in _mentions(node.target))
    first = [getattr(node, "iter", None), *getattr(node, "generators", ())]
    first += [node.value] if isinstance(node, ast.Assign) else []
    for child in sorted(children, key=lambda child: child not in first):
        yield from _mentions(child)


def _needs(nodes: list[ast.stmt]) -> list[str]:
    """The variables that are read before they are set."""
    is_read: dict[str, bool] = {}
    for name, reads in (mention for node in nodes for mention in _mentions(node)):
        is_read.setdefault(name, reads)
    return [name for name, reads in is_read.items() if reads and name != "self"]


def _target(node: Any) -> str | None:
    """The variable that a statement is there to set."""
    match node:
        case ast.Assign([inner]) | ast.AugAssign(inner) | ast.Subscript(inner):
            return _target(inner)
        case ast.For(body=[*_, inner]) | ast.If(body=[*_, inner]) | ast.While(body=[*_, inner]):
            return _target(inner)
        case ast.Name() | ast.Attribute(ast.Name("self")):
            return ast.unparse(node)
    return None


@dataclass(frozen=True)
class Excerpt:
    origin: str
    """The function that it is from."""
    line: int
    """Of the listing, at which its variables are looked at."""
    variables: list[str]
    name: str
    parameters: list[str]
    body: list[ast.stmt]
    result: str | None
    """The variable whose value a part returns, if its lines have no `return`."""
    listing: "Listing"

    @property
    def is_whole(self) -> bool:
        return self.name != PART

    def is_all_of(self, answer: str) -> bool:
        return self.origin == answer and (self.is_whole or self.listing.symbols is not None)

    @property
    def call(self) -> str:
        return f"{self.name}({', '.join(self.parameters)})"

    @cached_property
    def own_lines(self) -> range:
        """The indices of the `lines` that are the student's, in the function itself."""
        end = len(self.lines) - bool(self.result)
        return range(end - sum((node.end_lineno or 0) - node.lineno + 1 for node in self.body), end)

    @cached_property
    def helpers(self) -> list[str]:
        return self.listing.helpers(set(_needs(self.body)) - {*self.variables, self.name})

    @cached_property
    def lines(self) -> list[str]:
        """All that is shown, and all that is run."""
        first, last = self.body[0], self.body[-1]
        body = [line[first.col_offset :] for line in self.listing.lines[first.lineno - 1 : last.end_lineno]]
        body += [f"return {self.result}"] if self.result else []
        helpers = [line for helper in self.helpers for line in helper.split("\n")]
        return [*helpers, f"def {self.call}:", *(f"    {line}" for line in body)]

    @cached_property
    def operations(self) -> int:
        kinds = ast.BinOp | ast.Call | ast.Compare | ast.AugAssign | ast.Subscript | ast.UnaryOp
        nodes = (node for statement in self.body for node in ast.walk(statement))
        return sum(isinstance(node, kinds) or getattr(node, "attr", "") == "T" for node in nodes)


class Listing:
    """The code that one answer is made of."""

    def __init__(self, program: Program, name: str, is_value: bool) -> None:
        self.name = name
        reached = program.reach(name)
        self._statements = [
            (statement, as_shown(statement.code))
            for statement in program.statements
            if statement in reached or statement.star in _LIBRARIES
            if statement.is_definition or statement.is_import or isinstance(statement.node, ast.Assign | ast.AnnAssign)
            if not statement.is_import or statement.imports <= _LIBRARIES
        ]
        self.symbols: list[str] | None = None
        """For an answer that is a formula, what it is a formula of."""
        source = "\n".join(text for _, text in self._statements)
        if is_value:
            steps: list[str] = []
            wanted = {name}
            for step, text in reversed(self._statements):
                # What a call makes, such as a symbol, is given a number instead.
                if step.binds & wanted and not (step.calls or step.is_import or step.is_definition):
                    steps, wanted = [text, *steps], wanted - step.binds | step.reads
            self.symbols, self._statements = _needs(ast.parse("\n".join(steps)).body), []
            source = "\n    ".join([f"def {PART}({', '.join(self.symbols)}):", *steps, f"return {name}"])
        self.source, self.lines = source, source.split("\n")

    def helpers(self, names: set[str]) -> list[str]:
        found, before = [], None
        while before != names:
            before = set(names)
            found = [
                (statement, text) for statement, text in self._statements if statement.binds & names or statement.star
            ]
            names.update(*(statement.reads for statement, _ in found))
        return [text for _, text in found if text != "import numpy as np"]

    def _excerpt(self, origin: str, function: ast.FunctionDef, run: list[ast.stmt] | None = None) -> Excerpt:
        """Of a `run` of the function's statements, or else of them all."""
        body = run or function.body
        own = {name for name, reads in _mentions(function) if not reads} - {function.name}
        needs = [need for need in _needs(body) if need in own or "." in need]
        name = PART if run else function.name
        if name == PART:
            parameters = list(dict.fromkeys(need.partition(".")[0] for need in needs))
        else:
            parameters = [argument.arg for argument in function.args.args]
            needs = [need for need in dict.fromkeys([*parameters, *needs]) if need != "self"]
        result = _target(run[-1]) if run else None
        return Excerpt(origin, body[0].lineno, needs, name, parameters, body, result, self)

    def excerpts(self, others: Collection[str], given: Collection[str], random: Random) -> list[Excerpt]:
        """Whole functions first. None is from the `others` among the exercises, or from code that was `given`."""
        wholes: list[Excerpt] = []
        parts: list[Excerpt] = []
        for origin, function in functions_in(self.source):
            if origin in others or ast.dump(function) in given or function.name.startswith("__"):
                continue
            origin = origin if self.symbols is None else self.name
            wholes.insert(0 if origin == self.name else len(wholes), self._excerpt(origin, function))
            runs = list(_runs(function)) if self.symbols is None else []
            parts += [self._excerpt(origin, function, run) for run in random.sample(runs, min(len(runs), _MAX_PARTS))]
        return wholes + parts


def _runs(function: ast.FunctionDef) -> Iterator[list[ast.stmt]]:
    """Neighbouring statements, each of which is needed for the last."""
    for node in ast.walk(function):
        body = node.body if isinstance(node, ast.FunctionDef | ast.For | ast.If | ast.While | ast.With) else []
        for end, last in enumerate(body):
            if not (_target(last) or isinstance(last, ast.Return)):
                continue
            for start in range(end, max(end - _MAX_STATEMENTS, -1), -1):
                if start < end and _target(body[start]) not in _needs(body[start + 1 : end + 1]):
                    break
                if body[start : end + 1] != function.body:
                    yield body[start : end + 1]
