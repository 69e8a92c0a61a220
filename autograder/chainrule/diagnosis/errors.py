"""The errors of NumPy and Python that beginners meet, in plain words and with the shapes involved."""

import re

from chainrule.diagnosis.evidence import Cause, Evidence
from chainrule.diagnosis.parts import listing
from chainrule.diagnosis.precision import OVERFLOW
from chainrule.sandbox.protocol import Fault
from chainrule.suite.declare import Case, Exercise

_SHAPE = r"(\([\d, ]{0,60}\))"
_PRODUCT = "A product sums over the columns of its left side and the rows of its right, so those must be one index."
_ONE_NUMBER = "Something that takes one number, such as `float` or a function of `math`, is given a whole array."
_DIVISION = (
    "A size or an index has to be an integer, and this one is a float. `/` always gives a float, even for 6 / 2."
)
_POWER = "In Python, `^` is not a power: it is an operation on bits. A power is written `**`."
_IN_PLACE = (
    "A call that works in place, such as append, sort or shuffle, returns None, as does a function with no return."
)

# The kind of error and its text, the id, and the message, in which {0} is the pattern's first group.
_TABLE = [
    (r"matmul: Input operand 1 has a mismatch.*size (\d+) is different from (\d+)", "product-shapes",
     "A matrix product does not fit: its left side has {1} columns, and its right side {0} rows. " + _PRODUCT),
    (rf"shapes {_SHAPE} and {_SHAPE} not aligned", "product-shapes",
     "A matrix product of {0} and {1} does not fit. " + _PRODUCT),
    (r"matmul: Input operand \d does not have enough dim|operand type\(s\) for @", "product-shapes",
     "One side of `@` is not an array. To scale by a single number, multiply element by element."),
    (r"shape-mismatch for sum|remapped shapes.*newaxis|einstein sum|Size of label",
     "product-shapes", "The indices that you sum over do not fit the arrays. Each index needs one size throughout."),
    (rf"non-broadcastable output operand with shape {_SHAPE} doesn't match the broadcast shape {_SHAPE}",
     "in-place-shapes", "An in-place operation has to fit a result of shape {1} into an array of shape {0}. "
     "The usual causes are a missing sum or index, a slice of the wrong size, or a flat array that meets a column."),
    (rf"could not broadcast input array from shape {_SHAPE} into shape {_SHAPE}", "assignment-shapes",
     "You store an array of shape {0} in a place of shape {1}. Check the slice, and the size that you allotted."),
    (r"setting an array element with a sequence.*inhomogeneous", "ragged-array",
     "You make one array out of parts that have different shapes. Keep such parts in a list or a tuple."),
    (r"setting an array element with a sequence", "assignment-shapes",
     "You store a whole array in one element. It needs a sum or an index, or else a slice to go into."),
    (r"cannot reshape array of size (\d+) into shape (\([\w, ]{0,60}\))", "reshape-size",
     "You reshape {0} numbers to {1}. A reshape only regroups them, so the sizes must multiply to {0}."),
    (r"truth value of an array", "array-as-condition",
     "`if`, `and`, `or` and Python's own `max` and `min` need one yes or no, and here they get a whole array. "
     "Each element needs its own decision, so use one of NumPy's element-by-element operations."),
    (r"only (?:length-1|size-1|0-dimensional) arrays can be converted", "array-as-number", _ONE_NUMBER),
    (r"only integer scalar arrays can be converted to a scalar index", "array-as-index",
     "An array stands where a single integer belongs. Python's lists and `range` take no array, "
     "and the second argument of np.max, np.min or np.sum is an axis, not something to compare with."),
    (r"index (-?\d+) is out of bounds for axis (\d+) with size (\d+)", "index-out-of-range",
     "You ask for index {0} along axis {1}, which has only {2} entries, counted from 0. "
     "The usual causes are a range over another axis's size, a step too far, or an array that is made too small."),
    (r"tuple index out of range", "index-out-of-range",
     "You ask a tuple for an entry that it lacks. If it is a shape, the array has fewer axes than you expect."),
    (r"list (?:assignment )?index out of range|pop from empty", "index-out-of-range",
     "You index past the end of a list. A list of n entries ends at n − 1, and grows only by append or insert."),
    (r"too many indices for array: array is (\d+)-dimensional, but (\d+)", "too-many-indices",
     "You give {1} indices to an array that has {0} axes."),
    (r"invalid index to scalar variable|'(?:int|float|numpy.float64)' object is not (?:subscriptable|iterable)",
     "number-as-array", "You index, unpack or loop over a single number. To count up to a number, use `range`."),
    (r"axis (-?\d+) is out of bounds for array of dimension (\d+)", "no-such-axis",
     "You ask for axis {0} of an array that has {1}, counted from 0. "
     "A sum without keepdims removes an axis, as an integer index does, and the later axes then move down."),
    (r"boolean index did not match|shape mismatch: (?:indexing arrays|value array)", "index-shapes",
     "The arrays that you index with do not fit each other, or the array that they index. Compare the shapes."),
    (r"(too many|not enough) values to unpack \(expected (\d+)", "unpacking",
     "You unpack into {1} names, but there are {0} values. Check what is on the right, and how many axes a shape has."),
    (r"'(?:numpy\.)?float\d*' object cannot be interpreted as an integer|slice indices must be integers"
     r"|indices must be integers or slices, not (?:numpy\.)?float|`pad_width` must be of integral", "float-as-index",
     _DIVISION),
    (r"only integers, slices|arrays used as indices must be of integer", "float-as-index",
     "An index has to be an integer, and this one is not. `/`, np.floor and np.zeros all give floats."),
    (r"'tuple' object cannot be interpreted as an integer", "tuple-as-size",
     "A whole tuple, such as a shape, stands where one integer belongs."),
    (r"Cannot interpret '\d+' as a data type|Field elements must be 2- or 3-tuples", "shape-not-a-tuple",
     "NumPy reads your second size as a data type. A shape is one argument: a tuple, in brackets of its own."),
    (r"Cannot cast ufunc '\w+' output from dtype\('float\d+'\) to dtype\('(?:u?int\d+|bool)'\)", "integer-in-place",
     "An in-place operation such as `-=` or `/=` tries to store fractions in an array of integers. "
     "Build a new array instead."),
    (r"ufunc 'bitwise_xor'|operand type\(s\) for \^", "caret-as-power", _POWER),
    (r"ufunc 'bitwise_(?:and|or)'|operand type\(s\) for [&|]", "bitwise-precedence",
     "`&` and `|` bind more tightly than a comparison, and need truth values. Put each comparison in brackets."),
    (r"numpy boolean (?:subtract|negative)", "boolean-arithmetic",
     "An array of True and False cannot be negated or subtracted from another. Turn it into numbers first."),
    (r"Integers to negative integer powers", "integer-power",
     "NumPy cannot raise integers to a negative power. Make the base a float."),
    (r"loop of ufunc does not support argument|Cannot convert expression to float", "not-a-number",
     "A function of NumPy or `math` is given something that is not a number, such as a SymPy expression or None."),
    (r"'ellipsis'", "blank-answer", "This uses an answer that is still `...`. Fill that one in first."),
    (r"'NoneType'", "uses-none", "A value on this line is None. " + _IN_PLACE),
    (r"'(tuple|int|float|list|numpy\.ndarray|numpy\.float64|Symbol|Add|Mul)' object is not callable", "not-callable",
     "Round brackets follow a value of type {0}, so Python tries to call it. "
     "Is a `*` missing, should the brackets be square, or does a variable hide a function of the same name?"),
    (r"'(?:function|builtin_function_or_method|numpy\.ufunc|numpy\._ArrayFunctionDispatcher|method)'", "not-called",
     "A function is used as if it were its value. Call it, with its argument in round brackets."),
    (r"'tuple' object does not support item assignment", "tuple-assignment",
     "A tuple cannot be changed. Build a new one, in a new list."),
    (r"Generator' object has no attribute '(\w+)'", "generator-method",
     "A Generator has no `{0}`. Its methods, such as random, normal, integers and permutation, "
     "are not all named as those of np.random are, and they take a shape as one tuple."),
    (r"module '([\w.]+)' has no attribute '(\w+)'", "no-such-function",
     "`{0}` has no `{1}`. Check the spelling, or write it out from the functions that it does have."),
    (r"'(list|tuple|int|float)' object has no attribute '(\w+)'", "not-an-array",
     "You ask a plain Python {0} for `{1}`, which it does not have. Trace where that value comes from."),
    (r"'numpy\.\w+' object has no attribute '(\w+)'", "no-such-function",
     "An array has no `{0}`. Check the spelling: many operations are functions of np rather than methods."),
    (r"can't multiply sequence by non-int|can only concatenate (?:list|tuple)|integers or slices, not tuple"
     r"|(?:operand type\(s\)|bad operand type|not supported between).*'(?:list|tuple)'", "not-an-array",
     "You treat a list or a tuple as if it were an array. Take it apart first, or convert it."),
    (r"got an unexpected keyword argument '(\w+)'", "no-such-option",
     "The function that you call has no option `{0}`. Check its spelling, and that this is NumPy's function."),
    (r"takes no keyword arguments", "no-such-option",
     "The function that you call takes no options. Python's own sum and max, unlike NumPy's, have no `axis`."),
    (r"([\w.]+)\(\) (?:missing \d+ required|takes (?:from |exactly |at most )?\d+|got multiple values)",
     "wrong-call", "Your call of `{0}` does not give it the arguments that it takes."),
    (r"local variable '(\w+)'", "unset-variable",
     "`{0}` is read before it has a value. It is set only later, or in a branch or loop that did not run."),
    (r"zero-size array to reduction|of an empty sequence|(?:iterable argument|arg) is (?:an )?empty", "empty-slice",
     "You take the largest or smallest of nothing. A slice starts past the end of its array, or stops too soon."),
    (r"negative dimensions are not allowed", "negative-size", "A size that you compute is negative. Check its signs."),
    (r"all the input array|all input arrays must have the same shape", "joining-shapes",
     "The arrays that you join do not line up. They must agree along every axis but the one that they join on."),
    (r"index can't contain negative values", "negative-size", "A width that you pad by is negative."),
    (r"remapped shapes.*requested shape \(\d+,2\)", "pad-widths",
     "np.pad needs one pair of widths (before, after) for each axis of the array, even for those that get none."),
    (r"axes don't match array|repeated axis in transpose", "no-such-axis",
     "A transpose needs each of the array's axes exactly once."),
    (r"OverflowError: (?:math range error|\(34)", "overflow", OVERFLOW),
    (r"math domain error|expected a (?:positive|nonnegative) input", "log-of-zero",
     "You take the logarithm of 0 or less, or the root of a negative number."),
    (r"ZeroDivisionError", "division-by-zero", "You divide by zero. Which denominator can vanish on this input?"),
    (r"EOFError: input", "asks-for-input", "Your function asks for typed input. It has to work from its arguments."),
    (r"AttributeError: '([A-Z]\w*)' object has no attribute '(\w+)'", "missing-attribute",
     "A `{}` is asked for `{}`, which nothing has defined or stored on it. Check the spelling, and the `self.`."),
    (r"TypeError: '([A-Z]\w*)' object is not callable", "not-callable",
     "You call a `{}` as if it were a function. Name the method that you want of it, after a dot."),
    (r"AssertionError", "own-assertion", "One of your own assertions fails, on an input that the exercise allows."),
]  # fmt: skip


def _broadcasting(text: str, line: str) -> Cause | None:
    if not (match := re.search(rf"operands could not be broadcast together with shapes {_SHAPE} {_SHAPE}", text)):
        return None
    one, other = (tuple(map(int, re.findall(r"\d+", shape))) for shape in match.groups())
    short, long = sorted((one, other), key=len)
    if len(short) < len(long) and (short == long[: len(short)] or len(short) == 1 and short[0] in long[:-1]):
        advice = (
            f"Shapes line up from the right, so {short} meets the last axis. It lacks an axis of length 1 after it."
        )
    elif len(one) == 2 and one == other[::-1]:
        advice = "One is the other turned round: a transpose is missing or extra, or a matrix product is meant."
    elif len(one) == len(other) == 2 and "*" in line and set(one) & set(other) - {1}:
        advice = "`*` works element by element. If an index is to be summed over, that is a matrix product."
    elif len(one) == len(other) == 2 and 1 in one + other:
        advice = "A row or a column runs along the wrong axis of the other array."
    else:
        advice = "Lined up from the right, each pair of sizes must be equal, or one of them 1."
        if ":" in line or "window" in line:
            advice += " A slice that runs past the edge of its array comes out too short."
    return Cause(
        "broadcast-shapes", f"Arrays of shapes {one} and {other} cannot be combined element by element. {advice}"
    )


def explain_error(fault: Fault) -> Cause | None:
    text = f"{fault.kind}: {fault.text[:400]}"
    if cause := _broadcasting(text, fault.frames[-1].source if fault.frames else ""):
        return cause
    for pattern, id, message in _TABLE:
        if match := re.search(pattern, text, re.S):
            return Cause(id, message.format(*(group.replace(",", ", ").replace(" )", ")") for group in match.groups())))
    return None


def _shapes_on_the_line(fault: Fault, exercise: Exercise, case: Case) -> str:
    def described(name: str, shape: tuple[int, ...]) -> str:
        as_given = name in exercise.shapes and getattr(case.args.get(name), "shape", None) == shape and len(shape) > 1
        words = f"({', '.join(exercise.shapes[name].split())}) = " if as_given else ""
        return f"`{name[:40]}` is {words}{shape[:8]}"

    # A name that the line is about to set still has the value of an earlier pass.
    read = re.findall(r"\w+", re.sub(r"^\w+ *=(?!=)", "", fault.frames[-1].source)) if fault.frames else []
    shown = [described(name, tuple(shape)) for name, shape in fault.shapes.items() if name in read][:5]
    return f" On that line, {listing(shown)}." if shown else ""


def raised(evidence: Evidence) -> Cause | None:
    example, exercise = evidence.example, evidence.exercise
    if not (fault := example.outcome.fault):
        return None
    if fault.kind == "TypeError" and not fault.frames and not exercise.probe and " argument" in fault.text:
        call = f"{exercise.name}({', '.join(example.case.args)})"
        return Cause("wrong-signature", f"Your function is called as {call}. Keep the stub's arguments, in that order.")
    if not (cause := explain_error(fault)):
        return None
    shapes = _shapes_on_the_line(fault, exercise, example.case)
    about_shapes = re.search(r"shape|size|axis|index|indices|unpacking|array-as", cause.id or "")
    return Cause(cause.id, cause.message + shapes) if about_shapes else cause
