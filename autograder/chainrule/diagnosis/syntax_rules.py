"""Mistakes that the syntax tree shows. Each message states only what the code does, and where."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise

from msgspec import Struct

from chainrule.diagnosis.evidence import Cause
from chainrule.diagnosis.show import place
from chainrule.submission.program import Program
from chainrule.submission.statement import called_name

_PURE = {
    *("reversed", "sorted", "permutation", "reshape", "transpose", "astype", "flatten", "ravel", "pad", "clip"),
    *("maximum", "minimum", "where", "exp", "sum", "mean", "dot", "flip", "concatenate", "hstack", "vstack"),
}
_Found = Iterator[tuple[ast.stmt, str]]
"""The statement at fault, and what is to be said after its place."""


class _Code(Struct, frozen=True, dict=True):
    function: ast.FunctionDef
    program: Program

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return _inside(self.function)

    @cached_property
    def loops(self) -> list[tuple[ast.For, list[ast.stmt]]]:
        """Each loop with all the statements in it, inner loops first."""
        return [
            (statement, _inside(statement)) for statement in reversed(self.statements) if isinstance(statement, ast.For)
        ]

    @cached_property
    def reads(self) -> list[ast.Name]:
        """Each use of a name's value, other than to store into it or to append to it."""
        passive: list[ast.AST] = [
            statement.target for statement in self.statements if isinstance(statement, ast.AugAssign)
        ]
        passive += [target for statement in self.statements for target, _ in _stores(statement)]
        nodes = list(ast.walk(self.function))
        passive += [node for node in nodes if isinstance(node, ast.Attribute) and node.attr in ("append", "insert")]
        written = {node.value for node in passive if isinstance(node, ast.Subscript | ast.Attribute)}
        return [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load) and n not in written]

    def read_in(self, name: str, statement: ast.stmt) -> bool:
        last = statement.end_lineno or statement.lineno
        return any(read.id == name and statement.lineno <= read.lineno <= last for read in self.reads)

    def start(self, name: str, loop: ast.For) -> ast.expr | None:
        """What a name was last set to before a loop."""
        earlier = [
            pair for statement in self.statements if statement.lineno < loop.lineno for pair in _stores(statement)
        ]
        return next((value for target, value in reversed(earlier) if _is(target, name)), None)


Rule = Callable[[_Code], _Found]


def _inside(node: ast.stmt) -> list[ast.stmt]:
    children = [*getattr(node, "body", ()), *getattr(node, "orelse", ())]
    return [statement for child in children for statement in (child, *_inside(child))]


def _names(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}


def _is(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _base(node: ast.expr) -> str:
    return _base(node.value) if isinstance(node, ast.Subscript) else getattr(node, "id", "")


def _stores(statement: ast.stmt) -> Iterator[tuple[ast.expr, ast.expr]]:
    """The targets of a simple assignment, each with its value."""
    if isinstance(statement, ast.Assign):
        value = statement.value
        for target in statement.targets:
            parts = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
            paired = isinstance(value, ast.Tuple) and len(value.elts) == len(parts) > 1
            yield from zip(parts, value.elts if paired and isinstance(value, ast.Tuple) else [value] * len(parts))


def _appended(statement: ast.stmt) -> tuple[str, ast.expr] | None:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append" | "insert"), [*_, item])):
            return name, item
    return None


def _filled(statements: list[ast.stmt]) -> set[str]:
    """The lists and arrays that these statements write into."""
    targets = [target for statement in statements for target, _ in _stores(statement)]
    targets += [statement.target for statement in statements if isinstance(statement, ast.AugAssign)]
    lists = {pair[0] for pair in map(_appended, statements) if pair}
    return lists | {_base(target) for target in targets if isinstance(target, ast.Subscript)}


def _is_blank(node: ast.expr | None) -> bool:
    """A value that a total, a list or a search starts from."""
    match node:
        case ast.UnaryOp(operand=operand):
            return _is_blank(operand)
        case ast.Constant() | ast.List([]) | ast.Attribute(attr="inf") | ast.Call(ast.Name("float"), [ast.Constant()]):
            return True
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("zeros", "zeros_like")


def _quoted(node: ast.AST) -> str:
    text = ast.unparse(node)
    return f"`{text if len(text) < 60 else text[:57] + '...'}`"


def _written_within(name: str, code: _Code) -> bool:
    """Whether an entry of this list is itself changed, rather than replaced."""
    changed: list[ast.expr] = [
        statement.target for statement in code.statements if isinstance(statement, ast.AugAssign)
    ]
    changed += [
        cell.value for statement in code.statements for cell, _ in _stores(statement) if isinstance(cell, ast.Subscript)
    ]
    return any(isinstance(node, ast.Subscript) and _base(node) == name for node in changed)


def aliased_rows(code: _Code) -> _Found:
    for statement in code.statements:
        for target, value in _stores(statement):
            match value:
                case ast.BinOp(ast.List([row]), ast.Mult()) | ast.BinOp(op=ast.Mult(), right=ast.List([row])):
                    if isinstance(row, ast.BinOp | ast.List | ast.Call) and _written_within(_base(target), code):
                        fact = f"{_quoted(value)} repeats one and the same entry, without copying it"
                        yield statement, f"{fact}. Whatever you write into one of them shows in all."


def shared_object(code: _Code) -> _Found:
    for statement in code.statements:
        if isinstance(statement, ast.Assign) and statement.targets[1:] and _is_blank(statement.value):
            names = [node.id for node in statement.targets if isinstance(node, ast.Name)]
            if len(both := sorted(_filled(code.statements).intersection(names))) > 1:
                yield statement, f"`{both[0]}` and `{both[1]}` become two names for one object. Each needs its own."
    arguments = code.function.args
    for argument, default in zip(reversed(arguments.args), reversed(arguments.defaults)):
        if isinstance(default, ast.List) and argument.arg in _filled(code.statements):
            fact = f"the default list for `{argument.arg}` is made only once"
            yield code.function, f"{fact}, so it keeps the entries of every earlier call."
    for _, body in code.loops:
        for statement in body:
            if not (pair := _appended(statement)) or (name := getattr(pair[1], "id", "")) not in _filled(body):
                continue
            renewed = any(_is(target, name) for step in body for target, _ in _stores(step))
            if not renewed and not any(name in _names(loop.target) for loop, _ in code.loops):
                fact = f"the same `{name}` goes into the list on every pass, and no copy is made"
                yield statement, f"{fact}. Whatever you write into it shows in all the entries."


def result_dropped(code: _Code) -> _Found:
    for statement in code.statements:
        match statement:
            case ast.Expr(ast.Compare(ops=[ast.Eq()])):
                yield statement, "`==` compares, and stores nothing. An assignment has a single `=`."
            case ast.Expr(ast.BinOp() as value):
                yield statement, f"{_quoted(value)} is worked out, and then not kept."
            case ast.Expr(ast.Call(function) as call) if all(keyword.arg != "out" for keyword in call.keywords):
                name = called_name(call) or ""
                own = code.program.definition(name) if isinstance(function, ast.Name) else None
                if own and own.is_definition:
                    pure = not own.changes_an_argument and isinstance(_inside(own.node)[-1], ast.Return)
                else:
                    pure = name in _PURE or ast.unparse(function) == "np.append"
                if pure:
                    yield statement, f"{_quoted(function)} returns a new value, and you do not keep it."


def _gathered(statement: ast.stmt) -> str | None:
    """The name that this statement builds up as a total, a list or a running extreme."""
    match statement:
        case ast.AugAssign(ast.Name(name), ast.Add() | ast.Sub(), value):
            return None if isinstance(value, ast.Constant) else name
        case ast.Assign([ast.Name(name)], ast.BinOp(left, ast.Add(), right)) if _is(left, name):
            return None if isinstance(right, ast.Constant) else name
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name("max" | "min"), args)) if any(_is(x, name) for x in args):
            return name
        case ast.If(ast.Compare() as test, body):
            records = (target for step in body for target, _ in _stores(step) if isinstance(target, ast.Name))
            return next((node.id for node in records if node.id in _names(test)), None)
    return pair[0] if (pair := _appended(statement)) else None


def never_reset(code: _Code) -> _Found:
    for outer, body in code.loops:
        for inner in (step for step in outer.body if isinstance(step, ast.For)):
            within = _inside(inner)
            around = [step for step in body if step not in within and step is not inner]
            kept = [pair[1] for pair in map(_appended, around) if pair]
            kept += [value for step in around for target, value in _stores(step) if isinstance(target, ast.Subscript)]
            for statement in within if kept else ():
                if not (name := _gathered(statement)) or not _is_blank(code.start(name, outer)):
                    continue
                used = isinstance(statement, ast.If) or any(name in _names(value) for value in kept)
                if used and not any(_is(target, name) for step in around for target, _ in _stores(step)):
                    fact = f"`{name}` still holds what the previous pass of the loop over {_quoted(outer.target)} left"
                    yield statement, f"{fact}. It has to start afresh for each result."


def reset_in_loop(code: _Code) -> _Found:
    for loop, body in code.loops:
        built = _filled(body) | set(map(_gathered, body))
        for statement in loop.body:
            for target, value in _stores(statement):
                if not isinstance(target, ast.Name) or not _is_blank(value) or target.id not in built:
                    continue
                if not code.read_in(target.id, loop) and code.read_in(target.id, code.function):
                    fact = f"`{target.id}` starts afresh on every pass of the loop over {_quoted(loop.target)}"
                    yield statement, f"{fact}, but is used only after it. One of those two lines is on the wrong side."


def left_out_of_loop(code: _Code) -> _Found:
    for parent in (code.function, *code.statements):
        for loop, after in pairwise(getattr(parent, "body", ())):
            if not isinstance(loop, ast.For) or any(
                isinstance(statement, ast.Break | ast.If) for statement in _inside(loop)
            ):
                continue
            cells = [target for target, _ in _stores(after) if isinstance(target, ast.Subscript)]
            if not cells and not _gathered(after) or isinstance(after, ast.If):
                continue
            made = {
                target.id for statement in loop.body for target, _ in _stores(statement) if isinstance(target, ast.Name)
            }
            stale = {name for name in made & _names(after) if not code.read_in(name, loop)}
            stale |= {name for cell in cells for name in _names(cell.slice) & _names(loop.target)}
            if stale:
                fact = f"you use `{min(stale)}` after the loop over {_quoted(loop.target)} has ended"
                yield after, f"{fact}, so only its last value counts. Check the indentation."


def loop_variable_misused(code: _Code) -> _Found:
    for loop, body in code.loops:
        own = _names(loop.target) - {"_"}
        for statement in body:
            if isinstance(statement, ast.For):
                for name in sorted(own & _names(statement.target)):
                    if code.read_in(name, statement):
                        yield statement, f"this loop and one around it both count with `{name}`. Each needs its own."
            for name in sorted(own & {getattr(target, "id", "") for target, _ in _stores(statement)}):
                end = (statement.end_lineno or 0, statement.end_col_offset or 0)
                if not any(read.id == name and (read.lineno, read.col_offset) > end for read in code.reads):
                    yield statement, f"the loop's variable `{name}` gets a new value, which changes no list or array."


def _moving_with(variable: str, body: list[ast.stmt], names: Callable[[ast.AST], set[str]]) -> set[str]:
    """The names that can change when a loop's variable does."""
    moving = {variable} | {name for step in body if isinstance(step, ast.AugAssign) for name in names(step.target)}
    for statement in body:
        pairs = [(statement.target, statement.iter)] if isinstance(statement, ast.For) else _stores(statement)
        for target, value in pairs:
            if not isinstance(target, ast.Subscript) and names(value) & (moving | names(target)):
                moving |= names(target)
    return moving


def overwritten_total(code: _Code) -> _Found:
    names = cache(_names)
    for loop, body in code.loops:
        if any(isinstance(step, ast.If | ast.While | ast.Try | ast.Break) for step in body):
            continue
        for statement in body:
            for target, value in _stores(statement):
                name = _base(target)
                if not _is_blank(code.start(name, loop)) or name in names(value):
                    continue
                others = (step.iter if isinstance(step, ast.For) else step for step in body if step is not statement)
                if any(name in names(step) for step in others):
                    continue
                for variable in sorted(names(loop.target)):
                    moving = _moving_with(variable, body, names) - {name}
                    # The parts of one zip or enumerate move together.
                    moving |= set() if "ndindex" in ast.unparse(loop.iter) else names(loop.target)
                    if names(value) & moving and not names(target) & moving:
                        fact = f"each pass of the loop over `{variable}` overwrites {_quoted(target)}"
                        advice = "The passes have to add up, or each needs a place of its own."
                        yield statement, f"{fact}, so only the last one counts. {advice}"


def scaled_on_every_pass(code: _Code) -> _Found:
    for loop, _ in code.loops:
        totals: set[str | None] = set()
        for statement in loop.body:
            match statement:
                case ast.AugAssign(ast.Name(name), ast.Mult() | ast.Div()) if name in totals:
                    fact = f"`{name}` is scaled inside the loop that adds it up"
                    yield statement, f"{fact}, so the early terms are scaled again on every pass."
            totals.add(_gathered(statement))


def _starts_a_search(node: ast.expr | None) -> bool:
    """An infinity, or a first element."""
    return node is not None and bool(re.fullmatch(r"-?\w+[.(]'?-?inf'?\)?|\w+\[0(, \w+)?\]", ast.unparse(node)))


def record_not_updated(code: _Code) -> _Found:
    for loop, body in code.loops:
        for statement in body:
            match statement:
                case ast.If(ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [right]), then):
                    noted = {getattr(value, "id", "") for step in then for _, value in _stores(step)}
                    changed = {_base(target) for step in body for target, _ in _stores(step)}
                    for name in sorted({getattr(side, "id", "") for side in (left, right)} - changed):
                        if noted & _names(loop.target) and _starts_a_search(code.start(name, loop)):
                            fact = f"you compare with `{name}`, which keeps its starting value throughout the loop"
                            yield statement, f"{fact}. A new record has to replace it."


def argument_replaced(code: _Code) -> _Found:
    """As in a = a - a.mean(), followed by b = b - a.mean()."""

    def summaries(value: ast.expr, name: str) -> dict[str, ast.Call]:
        calls = (node for node in ast.walk(value) if isinstance(node, ast.Call))
        return {ast.dump(call): call for call in calls if _names(call) - {"np"} == {name}}

    arguments = {argument.arg for argument in code.function.args.args}
    stores = [(statement, *pair) for statement in code.function.body for pair in _stores(statement)]
    for first, target, value in stores:
        if not isinstance(target, ast.Name) or target.id not in arguments:
            continue
        before = summaries(value, name := target.id)
        for later, _, other in stores if before else ():
            if code.function.body.index(later) > code.function.body.index(first) and _names(other) & arguments - {name}:
                for call in (call for text, call in summaries(other, name).items() if text in before):
                    fact = f"{_quoted(call)} is taken of the new `{name}`, which line {first.lineno} has replaced"
                    yield later, f"{fact}. Keep what you need of the old one first."


def wrong_name_updated(code: _Code) -> _Found:
    for loop, body in code.loops:
        stores = [(step, *pair) for step in body for pair in _stores(step)]
        changed = {_base(target) for _, target, _ in stores} | _filled(body) | set(map(_gathered, body))
        for statement, target, value in stores:
            name = getattr(target, "id", "")
            if not name or any(read.id == name and read.lineno >= loop.lineno for read in code.reads):
                continue
            for stale in sorted(_names(value) - changed):
                if (start := code.start(stale, loop)) and _is(start, name):
                    fact = f"the new value goes into `{name}`, but the loop goes on reading `{stale}`"
                    yield statement, f"{fact}, which keeps the value that it had before the loop."


def _always_returns(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        return bool(statement.orelse) and _always_returns(statement.body[-1]) and _always_returns(statement.orelse[-1])
    return isinstance(statement, ast.Return)


def return_in_loop(code: _Code) -> _Found:
    for loop in code.statements:
        if not isinstance(loop, ast.For | ast.While) or not _always_returns(last := loop.body[-1]):
            continue
        if not any(isinstance(statement, ast.Continue) for statement in _inside(loop)):
            yield last, "the `return` is inside a loop, so the loop ends on its first pass."


def never_used(code: _Code) -> _Found:
    for statement in code.statements:
        for target, value in _stores(statement):
            computed = isinstance(target, ast.Name) and isinstance(value, ast.BinOp)
            if computed and not code.read_in(name := _base(target), code.function):
                yield statement, f"`{name}` is worked out, and then never used."


def first_broken(rules: Sequence[Rule], name: str, program: Program) -> Cause | None:
    """The first rule that the function of this name breaks. A rule's own name is the id of its cause."""
    definition = program.definition(name)
    if not definition or not isinstance(definition.node, ast.FunctionDef):
        return None
    code = _Code(definition.node, program)
    for rule in rules:
        for statement, text in rule(code):
            return Cause(rule.__name__.replace("_", "-"), f"In {place(definition.cell, statement.lineno)}, {text}")
    return None
