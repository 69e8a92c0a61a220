"""IPython's own syntax, as Python. IPython is slow to import, so the usual magics are read without it."""

import ast
import re

RUN_FILE = "__run_file__"
"""What `%run` calls in a worker, with a helper module's name and whether it shares the notebook's names."""
RUN_THEIR_CODE = ("time", "capture", "prun")
"""The magics that run their code once, in the notebook's own namespace."""

# These only show or set up something, or start a process, which a worker may not.
_HARMLESS = """
    aimport autoreload autosave bash cat clear colors conda config debug dirs hist history html HTML javascript js
    latex load load_ext ls lsmagic magic mamba markdown matplotlib pdb pdef pdoc pinfo pinfo2 pip pprint precision
    psource pwd pycat python python3 quickref reload_ext script sh svg tb uv who whos xmode
"""
WITHOUT_EFFECT = frozenset(_HARMLESS.split())
_MAGIC = re.compile(r"(\s*)([\w.,\[\] ]+=\s*)?(?:%+|(?=run .*\.(?:py|ipynb)|time ))([a-zA-Z]\w*)(.*)")
_SHELL_OR_HELP = re.compile(r"(\s*)(?:([\w.,\[\] ]+=\s*)?!(?!=).*|\?+[\w.%*]+\s*|[\w.%*]+\?+\s*)")
_EXPORTED = re.compile(r"(\s*)([\w., ]+=\s*)?get_ipython\(\)\.(run_line_magic|system|getoutput)(\(.*\))\s*")
_FILE = re.compile(r"(-i +)?[\"']?(?:\./)?(\w+)(\.py|\.ipynb)?[\"']?(?: +#.*)?")
_RARER_SYNTAX = re.compile(r"(?m)\A\n*[ \t]|^[ \t]*(?:>>>|In \[\d*\]:|[%!].*\\$)")
_MAX_TRANSFORMED = 20_000


def _line_magic(name: str, arguments: str) -> str:
    if name in RUN_THEIR_CODE and not arguments.startswith("-"):
        return arguments or "None"
    if name == "run" and (file := _FILE.fullmatch(arguments)):
        return f"{RUN_FILE}({file[2]!r}, {bool(file[1]) or file[3] == '.ipynb'})"
    if name == "pylab":
        return "import numpy as np; from numpy import *"
    return "None" if name in WITHOUT_EFFECT else f"get_ipython().run_line_magic({name!r}, {arguments!r})"


def cell_magic(name: str, arguments: str, body: str) -> str:
    return "" if name in WITHOUT_EFFECT else f"get_ipython().run_cell_magic({name!r}, {arguments!r}, {body!r})"


def translated(line: str) -> str | None:
    """A line that Python cannot read, if it is a magic, a shell command or a call for help."""
    if found := _SHELL_OR_HELP.fullmatch(line):
        return f"{found[1]}{found[2]}[]" if found[2] else f"{found[1]}pass"
    if found := _MAGIC.fullmatch(line):
        return f"{found[1]}{found[2] or ''}{_line_magic(found[3], found[4].strip())}"
    return None


def unexported(line: str) -> str:
    """A line of a notebook that was saved as a script, as if it still held the magic itself."""
    if not (found := _EXPORTED.fullmatch(line)):
        return line
    start = found[1] + (found[2] or "")
    if found[3] != "run_line_magic":
        return f"{start}[]"
    try:
        name, arguments = ast.literal_eval(found[4])
        return start + _line_magic(name, arguments.strip().replace("\n", " "))
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError):
        return line


def transformed_by_ipython(source: str) -> str | None:
    """A cell with pasted prompts, a stray indent or a magic that runs over several lines, as IPython reads it."""
    if len(source) > _MAX_TRANSFORMED or not _RARER_SYNTAX.search(source):
        return None
    from IPython.core.inputtransformer2 import TransformerManager

    text = source.lstrip("\n")
    try:
        return source.removesuffix(text) + str(TransformerManager().transform_cell(text))
    except Exception:  # A kernel reports it as the cell's syntax error, and so does the caller.
        return None
