"""Compiling code in the grader, since a fresh fork compiles slowly. An instructor's cell is compiled once a class."""

import ast
import marshal
import re
import warnings
from functools import lru_cache
from importlib.util import MAGIC_NUMBER
from types import CodeType

_MAYBE_MAGIC = re.compile(r"(?m)\A\s|^[ \t]*(?:[%!?,;/]|>>>|In \[)|=\s*[%!]|\?[ \t]*$")


def is_plain_python(source: str) -> bool:
    """Whether IPython would leave a cell as it is. A single line, such as `pwd`, can be a magic."""
    return "\n" in source.strip() and not _MAYBE_MAGIC.search(source)


@lru_cache(maxsize=1024)
def precompile(source: str, label: str) -> bytes:
    """Each statement as IPython compiles it. Empty if IPython has more to do, such as to show an error or a warning."""
    if not is_plain_python(source) or "__future__" in source:
        return b""
    try:
        with warnings.catch_warnings(action="error"):
            nodes = ast.parse(source, label).body
            trees: list[tuple[ast.Module | ast.Interactive, str]] = [(ast.Module([node], []), "exec") for node in nodes]
            if nodes and isinstance(nodes[-1], ast.Expr):
                trees[-1] = ast.Interactive(nodes[-1:]), "single"
            codes = [compile(tree, label, mode, dont_inherit=True, optimize=0) for tree, mode in trees]
    except (SyntaxError, ValueError, RecursionError, MemoryError, Warning):
        return b""
    return marshalled(codes)


def marshalled(statements: list[CodeType]) -> bytes:
    return MAGIC_NUMBER + marshal.dumps(statements)


def statements_of(compiled: bytes) -> list[CodeType]:
    """Empty if another version of Python compiled them."""
    return marshal.loads(compiled.removeprefix(MAGIC_NUMBER)) if compiled.startswith(MAGIC_NUMBER) else []
