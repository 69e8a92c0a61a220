"""Causes that lie in how the code is put together, rather than in its arithmetic."""

import ast
import re

from chainrule.diagnosis.errors import explain_error
from chainrule.diagnosis.evidence import Cause, Evidence
from chainrule.diagnosis.parts import listing
from chainrule.diagnosis.show import place
from chainrule.sandbox.protocol import Fault
from chainrule.submission.program import Program
from chainrule.submission.statement import Statement

BANNED = {
    "scipy": "SciPy",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "cv2": "OpenCV",
    "torch": "PyTorch",
    "tensorflow": "TensorFlow",
    "keras": "Keras",
    "jax": "JAX",
    "autograd": "Autograd",
    "chainrule": "the kit's own code",
    "solutions": "the reference solutions",
    "revealed": "the released solutions",
}


def borrowed(package: str) -> Cause:
    message = f"This uses {BANNED[package]}, and the exercise is to write it from scratch with NumPy."
    if package == "chainrule":
        message += " `earlier` is for demos: to use a function from another lesson, copy it into this notebook."
    return Cause("borrowed-library", message)


def only_in_a_demo(name: str) -> Cause:
    message = f"Your code uses `{name}`, which only a demo defines. Demos are left out when work is graded,"
    return Cause("demo-name", f"{message} so define it in a cell of your own.")


def _missing_module(name: str) -> Cause:
    message = f"This needs the module `{name}`, which is neither installed here nor among the files with your work."
    return Cause("missing-module", message)


def why_undefined(name: str, program: Program, faults: dict[Statement, Fault], depth: int = 0) -> Cause | None:
    """Why a name has no value after loading, if the code shows it."""
    if broken := program.syntax_error(name):
        cell, error = broken
        return Cause("syntax-error", f"`{name}` has a syntax error in {place(cell, error.line)}: {error.reason}.")
    if text := program.text_cell_with(name):
        kind = "Markdown" if text.kind == "markdown" else text.kind
        return Cause("not-a-code-cell", f"`{name}` is in cell {text.number}, a {kind} cell. Make it a code cell.")
    real = [statement for statement in program.binders.get(name, []) if not statement.is_stub]
    # Where nothing defines the name, a `from ... import *` may have been meant to.
    suspects = real or [statement for statement in program.statements if statement.star]
    failed = [statement for statement in suspects if statement in faults]
    if not failed:
        return None
    statement, fault = failed[-1], faults[failed[-1]]
    if (package := fault.missing.partition(".")[0]) in BANNED:
        return borrowed(package)
    if fault.kind == "ModuleNotFoundError":
        return _missing_module(fault.missing)
    if fault.kind == "NameError" and depth < 10 and (root := why_undefined(fault.missing, program, faults, depth + 1)):
        return root
    if not real:
        return None
    what = fault.text if fault.kind == "Stopped" else f"raised {fault.kind}: {fault.text}"
    where = place(statement.cell, statement.line)
    advice = f" {why.message}" if (why := explain_error(fault)) else ""
    return Cause("definition-failed", f"`{name}` never got its value, because {where} {what}.{advice}")


def missing_name(evidence: Evidence) -> Cause | None:
    fault = evidence.example.outcome.fault
    if not fault or not fault.missing:
        return None
    if fault.kind != "NameError":
        package = fault.missing.partition(".")[0]
        if package in BANNED:
            return borrowed(package)
        return _missing_module(fault.missing) if fault.kind == "ModuleNotFoundError" else None
    name, program = fault.missing, evidence.program
    if cause := why_undefined(name, program, evidence.load_faults):
        return cause
    if name == evidence.exercise.name:
        return Cause("not-defined", f"`{name}` is not defined.")
    is_read = any(name in statement.reads for statement in program.reach(evidence.exercise.name))
    if is_read and program.set_in_a_demo(name):
        return only_in_a_demo(name)
    message = f"Your code uses `{name}`, which is neither an argument nor defined before it."
    if re.search(rf"\b{re.escape(name)}\(", fault.frames[-1].source if fault.frames else ""):
        message += " Check its spelling. A function from another notebook has to be copied into this one."
    return Cause("undefined-name", message)


def unfinished(evidence: Evidence) -> Cause | None:
    fault = evidence.example.outcome.fault
    if not fault or fault.kind != "NotImplementedError":
        return None
    name = fault.frames[-1].function if fault.frames else evidence.exercise.name
    message = f"`{name}` still raises NotImplementedError. Delete that line once your code is written."
    return why_undefined(name, evidence.program, evidence.load_faults) or Cause("unfinished", message)


def exhausted(evidence: Evidence) -> Cause | None:
    fault = evidence.example.outcome.fault
    causes = {
        "RecursionError": Cause("endless-recursion", "Your function keeps calling itself, and never reaches an end."),
        "MemoryError": Cause("memory-limit", "Your function asks for far more memory than these small inputs need."),
        "TooLarge": Cause("result-too-large", f"Your result is far too large: {fault and fault.text}."),
    }
    return causes.get(fault.kind) if fault else None


def _leans_on(name: str, detail: str) -> Cause:
    message = f"Your function reads `{name}`, a variable from elsewhere in the notebook{detail}."
    return Cause("notebook-global", message, "It has to work from its arguments alone.")


def _function(evidence: Evidence) -> Statement | None:
    definition = evidence.program.definition(evidence.exercise.name)
    return definition if definition and definition.is_definition else None


def _variables(definition: Statement, program: Program) -> dict[str, Statement]:
    """The data that a function reads from outside itself."""

    def is_data(source: Statement) -> bool:
        alias = isinstance(getattr(source.node, "value", None), ast.Lambda | ast.Attribute | ast.Name)
        return not (source.is_definition or source.imports or alias)

    sources = {name: program.definition(name) for name in sorted(definition.reads)}
    return {name: source for name, source in sources.items() if source and is_data(source)}


def _is_a_setting(name: str, source: Statement) -> bool:
    """A constant such as EPS = 1e-12, which a right answer may well read."""
    value = getattr(getattr(source.node, "value", None), "value", None)
    return (name.isupper() and len(name) > 2) or (isinstance(value, float) and abs(value) < 1e-4)


def stray_symbol(evidence: Evidence) -> Cause | None:
    """A SymPy symbol from outside, in a function that never puts a number in for it."""
    definition = _function(evidence)
    if not definition or re.search(r"subs|lambdify|evalf|xreplace", definition.source):
        return None
    variables = _variables(definition, evidence.program)
    if not (names := [f"`{name}`" for name, source in variables.items() if re.search(r"[sS]ymbols?\(", source.source)]):
        return None
    message = f"Your function reads {listing(names)} from outside, where {'each' if names[1:] else 'it'} is a SymPy"
    return Cause(
        "stray-symbol", f"{message} symbol with no value.", "Take the number from your arguments, or compute it."
    )


def notebook_global(evidence: Evidence) -> Cause | None:
    """A variable from outside, in the place of an argument or of a size that the arguments fix."""
    if not (definition := _function(evidence)) or not (variables := _variables(definition, evidence.program)):
        return None
    case = evidence.example.case
    stand_ins = [name for name in variables if name in case.args or name in evidence.dimensions(case)]
    suspects = stand_ins or [name for name, source in variables.items() if not _is_a_setting(name, source)]
    if suspects and (unused := definition.unused_parameters):
        return _leans_on("`, `".join(suspects), f", and never uses its argument `{unused[0]}`")
    # With symbols, a function may read `y` from outside on purpose, and call its own argument something else.
    symbolic = stand_ins and re.search("[sS]ymbol", variables[stand_ins[0]].source)
    return _leans_on(stand_ins[0], "") if stand_ins and not symbolic else None


def outside_variable(evidence: Evidence) -> Cause | None:
    """Failing all else, a number or array from outside."""
    definition = _function(evidence)
    for name, source in _variables(definition, evidence.program).items() if definition else ():
        value = getattr(source.node, "value", None)
        is_data = isinstance(value, ast.Constant | ast.Subscript) or source.calls & {"np", "rng", "len"}
        if is_data and not _is_a_setting(name, source):
            return _leans_on(name, "")
    return None


def unused_argument(evidence: Evidence) -> Cause | None:
    definition, case = _function(evidence), evidence.example.case
    if not definition or not isinstance(definition.node, ast.FunctionDef) or evidence.exercise.probe:
        return None
    derived = evidence.entry.slips
    for parameter, (name, value) in zip(definition.node.args.args, case.args.items()):
        # The derived mistakes show whether the reference's result depends on it.
        matters = not derived or any(
            f"`{name}`" in mistake.clause for mistake in derived if mistake.id.startswith(("argument-", "function-"))
        )
        # A shape is often given for convenience, and can be worked out from the other arguments.
        if parameter.arg in definition.unused_parameters and matters and not isinstance(value, tuple):
            return Cause("unused-argument", f"Your function never uses its argument `{parameter.arg}`.")
    return None


def overwritten_argument(evidence: Evidence) -> Cause | None:
    example = evidence.example
    changed = [name for index, name in enumerate(example.case.args) if index in example.outcome.changed]
    if not changed:
        return None
    message = f"Your function writes into its argument `{changed[0]}`, so any later line reads the altered values."
    return Cause("overwritten-argument", message, "A plain assignment or a slice shares an array; it makes no copy.")


def pads_every_axis(evidence: Evidence) -> Cause | None:
    """np.pad(X, pad), on a batch of images."""
    definition, args = _function(evidence), evidence.example.case.args
    if not definition or not isinstance(definition.node, ast.FunctionDef):
        return None
    given = dict(zip((argument.arg for argument in definition.node.args.args), args.values()))
    for array, width in re.findall(r"^[^#\n]*\bnp\.pad\((\w+), *(\w+)[,)]", definition.source, re.M):
        if getattr(given.get(array), "ndim", 0) > 2 and isinstance(given.get(width), int) and given[width] > 0:
            message = f"With a single width, np.pad pads all {given[array].ndim} axes of `{array}`, so it adds samples"
            return Cause("every-axis-padded", f"{message} and channels too.", "Each axis needs a width of its own.")
    return None
