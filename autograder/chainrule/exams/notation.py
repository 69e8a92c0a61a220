"""One formula, typeset three ways: TeX for a notebook, MathML for a page, and text for a terminal."""

import ast
import re
from dataclasses import dataclass
from functools import lru_cache, partial

from chainrule.exams.formula import BadFormula, by_pattern, number, parse

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_DERIVATIVE = re.compile(r"d(\w+?)_d(\w+)")
_ARRAY = re.compile(r"(d\w+_d|d)?[A-Z]")
_TEX_OF = {"α": "alpha", "β": "beta", "γ": "gamma", "η": "eta", "σ": "sigma", "ℓ": "ell", "∂": "partial"}
_LETTERS = {name: letter for letter, name in _TEX_OF.items()}
_FUNCTION_NAMES = {"log": "ln", "atan": "arctan"}


@dataclass(frozen=True, kw_only=True, eq=False)
class Notation:
    """Templates for the % operator."""

    number: str = "%s"
    letter: str = "%s"
    word: str = "%s"
    operator: str = "%s"
    infix: str = "%s %s %s"
    beside: str
    times: str
    brackets: str
    floor: str
    ceil: str
    fraction: str
    power: str
    index: str
    root: str
    call: str = "%s%s"
    sum: str
    total: str
    matrix: str
    row: str = "%s"
    cell: str = "%s"
    between_rows: str = ""
    between_cells: str = ""
    flat: bool = False
    """Nothing is raised or stacked, so more needs brackets."""


TEXT = Notation(
    beside="%s·%s",
    times="%s·%s",
    brackets="(%s)",
    floor="floor(%s)",
    ceil="ceil(%s)",
    fraction="%s/%s",
    power="%s^%s",
    index="%s[%s]",
    root="sqrt(%s)",
    sum="sum[%s] %s",
    total="sum ",
    matrix="[%s]",
    between_rows="; ",
    between_cells=", ",
    flat=True,
)
TEX = Notation(
    word=r"\operatorname{%s}",
    beside=r"%s\,%s",
    times=r"%s \cdot %s",
    brackets=r"\left(%s\right)",
    floor=r"\left\lfloor %s \right\rfloor",
    ceil=r"\left\lceil %s \right\rceil",
    fraction=r"\dfrac{%s}{%s}",
    power="{%s}^{%s}",
    index="{%s}_{%s}",
    root=r"\sqrt{%s}",
    sum=r"\sum_{%s} %s",
    total=r"\sum ",
    matrix=r"\begin{bmatrix} %s \end{bmatrix}",
    between_rows=r" \\ ",
    between_cells=" & ",
)
MATHML = Notation(
    number="<mn>%s</mn>",
    letter="<mi>%s</mi>",
    word='<mi mathvariant="normal">%s</mi>',
    operator="<mo>%s</mo>",
    infix="<mrow>%s%s%s</mrow>",
    beside='<mrow>%s<mspace width="0.17em"/>%s</mrow>',
    times="<mrow>%s<mo>⋅</mo>%s</mrow>",
    brackets="<mrow><mo>(</mo>%s<mo>)</mo></mrow>",
    floor="<mrow><mo>⌊</mo>%s<mo>⌋</mo></mrow>",
    ceil="<mrow><mo>⌈</mo>%s<mo>⌉</mo></mrow>",
    fraction="<mfrac>%s%s</mfrac>",
    power="<msup>%s%s</msup>",
    index="<msub>%s%s</msub>",
    root="<msqrt>%s</msqrt>",
    call="<mrow>%s%s</mrow>",
    sum="<mrow><munder><mo>∑</mo>%s</munder>%s</mrow>",
    total="<mo>∑</mo>",
    # Drawn by the style sheet, since brackets stretch only on a machine that has a maths font.
    matrix='<mtable class="matrix">%s</mtable>',
    row="<mtr>%s</mtr>",
    cell="<mtd>%s</mtd>",
)


@lru_cache(maxsize=1024)
def _name(name: str, n: Notation) -> str:
    """dL_dw1 is a derivative, and w1 and A_prev have subscripts."""
    if derivative := _DERIVATIVE.fullmatch(name):
        return n.fraction % tuple(n.call % (n.letter % "∂", _name(part, n)) for part in derivative.groups())
    if n.flat:
        return _LETTERS.get(name, name)
    if parts := re.fullmatch(r"([^\W\d_]+)_?((?<=_)[^\W_]+|\d+)", name):
        return n.index % (_name(parts[1], n), (n.number if parts[2].isdigit() else n.word) % parts[2])
    name = _LETTERS.get(name, name)
    return (n.letter if len(name) == 1 or _ARRAY.fullmatch(name) else n.word) % name


def _first(node: ast.expr) -> ast.expr:
    """The leaf that is written first."""
    if isinstance(node, ast.BinOp):
        return _first(node.left)
    return _first(node.operand) if isinstance(node, ast.UnaryOp) else node


def _is_signed(node: ast.expr) -> bool:
    """Whether it is written with a minus in front. Few can be, and writing one out is slow."""
    first = node
    while isinstance(first, ast.BinOp):
        first = first.left
    return isinstance(first, ast.UnaryOp) and ast.unparse(node).startswith("-")


def _is_array(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return False
    inner = list(ast.walk(node))
    indexed = any(isinstance(part, ast.Subscript) for part in inner)
    return not indexed and any(isinstance(part, ast.Name) and _ARRAY.fullmatch(part.id) for part in inner)


def _listed(nodes: list[ast.expr], n: Notation) -> str:
    first = _write(nodes[0], n)[0]
    return n.call % (first, n.call % (n.operator % ",", _listed(nodes[1:], n))) if nodes[1:] else first


def _write(node: ast.expr, n: Notation) -> tuple[str, int]:
    """The typeset node, and how tightly it binds."""

    def part(child: ast.expr, needed: int = _SUM, leading: bool = True) -> str:
        text, binding = _write(child, n)
        signed = not leading and _is_signed(child)
        return n.brackets % text if binding < needed or signed else text

    match node:
        case ast.Constant(int() | float() as value):
            return n.number % number(value), _ATOM
        case ast.Name(name):
            return _name(name, n), _PRODUCT if _DERIVATIVE.fullmatch(name) else _ATOM
        case ast.UnaryOp(ast.USub(), operand):
            return n.call % (n.operator % "−", part(operand, _PRODUCT, False)), _PRODUCT
        case ast.BinOp(left, ast.Add(), right):
            return n.infix % (part(left), n.operator % "+", part(right, _SUM, False)), _SUM
        case ast.BinOp(left, ast.Sub(), right):
            return n.infix % (part(left), n.operator % "−", part(right, _PRODUCT, False)), _SUM
        case ast.BinOp(left, ast.Mult() | ast.MatMult() as op, right):
            matrix = isinstance(op, ast.MatMult)
            one, other = (
                # A matrix product beside another product needs brackets, although Python's precedence is the same.
                part(side, _POWER if _mixed(side, op) else _PRODUCT, side is left)
                for side in (left, right)
            )
            if matrix and n.flat:
                return n.infix % (one, "@", other), _PRODUCT
            if not matrix and _is_array(left) and _is_array(right):
                return n.infix % (one, n.operator % "⊙", other), _PRODUCT
            return (n.times if isinstance(_first(right), ast.Constant) else n.beside) % (one, other), _PRODUCT
        case ast.BinOp(left, ast.Div(), right):
            above, below = (_PRODUCT, _POWER) if n.flat else (_SUM, _SUM)
            return n.fraction % (part(left, above), part(right, below)), _PRODUCT
        case ast.BinOp(left, ast.Pow(), right):
            return n.power % (part(left, _ATOM), part(right, _ATOM if n.flat else _SUM)), _POWER
        case ast.Attribute(value, "T"):
            return n.power % (part(value, _ATOM), n.word % "T"), _POWER
        case ast.Subscript(value, index):
            return n.index % (part(value), _listed(index.elts if isinstance(index, ast.Tuple) else [index], n)), _ATOM
        case ast.Tuple(items):
            return n.brackets % _listed(items, n), _ATOM
        case ast.List(items):
            rows = [item.elts for item in items if isinstance(item, ast.List)] or [items]
            lines = (n.row % n.between_cells.join(n.cell % part(entry) for entry in row) for row in rows)
            return n.matrix % n.between_rows.join(lines), _ATOM
        case ast.Call(ast.Name("sum"), [term, *indices]) if indices:
            return n.sum % (_listed(indices, n), part(term, _PRODUCT)), _PRODUCT
        case ast.Call(ast.Name("total"), [term]):
            return n.call % (n.total, part(term, _ATOM)), _PRODUCT
        case ast.Call(ast.Name("sqrt" | "floor" | "ceil" as name), [argument]):
            return {"sqrt": n.root, "floor": n.floor, "ceil": n.ceil}[name] % part(argument), _ATOM
        case ast.Call(ast.Name(name), [_, *_] as arguments):
            word = _FUNCTION_NAMES.get(name, name.replace("_", ""))
            word = "sigma" if word == "sigmoid" and not n.flat else word
            return n.call % (_name(word, n), n.brackets % _listed(arguments, n)), _ATOM
    raise BadFormula(f"{ast.unparse(node)!r} cannot be typeset.")


def _mixed(side: ast.expr, op: ast.operator) -> bool:
    products = ast.Mult | ast.MatMult
    return isinstance(side, ast.BinOp) and isinstance(side.op, products) and type(side.op) is not type(op)


@lru_cache(maxsize=8192)
def typeset(formula: str, notation: Notation) -> str:
    try:
        return by_pattern(partial(_typeset, notation), [formula], number)
    except BadFormula:
        return _typeset(notation, formula)  # The same error, but with the author's own numbers in it.


@lru_cache(maxsize=8192)
def _typeset(notation: Notation, formula: str) -> str:
    text = _write(parse(formula), notation)[0]
    if notation is TEX:
        return re.sub("[αβγησℓ∂]", lambda x: f"\\{_TEX_OF[x[0]]} ", text).replace("−", "-").replace("⊙", r"\odot")
    return text.replace("−", "-") if notation.flat else text
