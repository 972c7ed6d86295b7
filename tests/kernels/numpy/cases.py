"""Prints seeded programs over arrays, each with the results that NumPy gives. numpy_test.cpp runs them.

    cases.py GROUP FIRST_SEED ROUNDS

A line is `OPERATION NAMES : INTEGERS : NUMBERS`, and its first name is the array that it makes or changes.
Each round tries every operation of the group once. Operands are small whole numbers behind random views, so
most results are exact, and ties are common.
"""

import math
import random
import sys
from functools import partial

import numpy as np

TYPE_NAMES = {
    "int32": "int",
    "float32": "float",
    "float64": "double",
    "uint8": "uchar",
    "uint32": "uint",
    "int64": "int64",
}
ALL_AXES = -(2**31)


class Case(random.Random):
    """One program. It tracks each write to the arrays that it has loaded."""

    def __init__(self, title):
        super().__init__(title)
        self.arrays = []
        self.loaded = []
        self.places = {}
        self.dtype = self.choice(["int32", "float32", "float32", "float64"])
        print("case", title)

    def name(self, array):
        return f"a{next(i for i, each in enumerate(self.arrays) if each is array)}"

    def line(self, operation, arrays, integers=(), numbers=(), word=""):
        print(operation, *map(self.name, arrays), word, ":", *map(int, integers), ":", *numbers)

    def make(self, result, operation, operands=(), integers=(), numbers=(), word=""):
        self.arrays.append(result)
        self.line(operation, [result, *operands], integers, numbers, word)
        return result

    def expect(self, array, exact=True):
        tolerance = 0 if exact else 8 * np.finfo(array.dtype).eps
        numbers = [float(tolerance), *array.ravel().tolist()]
        self.line("expect", [array], array.shape, numbers, TYPE_NAMES[array.dtype.name])

    def shape(self, least_rank=1, most_rank=4):
        rank = self.randint(least_rank, most_rank)
        return [self.choice([1, 2, 3, 4, 5, 9, 18][: 8 - rank]) for _ in range(rank)]

    def axis(self, shape):
        return self.randrange(-len(shape), len(shape))

    def narrowed(self, shape):
        """A shape that broadcasts to this one."""
        return [1 if self.random() < 0.3 else extent for extent in shape[self.randrange(len(shape)) :]]

    def load(self, shape, dtype, values):
        array = np.array(self.choices(values, k=math.prod(shape)), dtype).reshape(shape)
        self.loaded.append(array)
        self.make(array, "load", (), shape, array.ravel().tolist(), TYPE_NAMES[dtype])
        self.places[id(array)] = (array, np.arange(array.size).reshape(shape))
        return array

    def view(self, source, select, operation, integers=()):
        """NumPy's `reshape` may copy where Runnel's never does, so a view keeps its places too."""
        whole, places = self.places[id(source)]
        view = self.make(select(source).copy(), operation, [source], integers)
        self.places[id(view)] = (whole, select(places))
        return view

    def store(self, array, values):
        whole, places = self.places[id(array)]
        whole.flat[places] = np.broadcast_to(values, places.shape)

    def operand(self, shape, dtype=None, values=range(-9, 10), views=None):
        """An array of this shape, which is up to two views away from a whole one."""
        views = self.choice([0, 1, 1, 2]) if views is None else views
        if views == 0:
            return self.load(shape, dtype or self.dtype, values)
        return self.choice(VIEWS)(
            self, shape, partial(self.operand, dtype=dtype, values=values, views=views - 1)
        )

    def number(self, values):
        value = self.choice(values)
        kind = "double" if isinstance(value, float) else "int"
        return self.make(np.array(value), "number", (), (), [value], kind)


# A kind of view gives one of `shape`, over an array that it gets from `source`.


def box(case, shape, source):
    begin = [case.randint(0, 2) for _ in shape]
    end = [first + extent for first, extent in zip(begin, shape, strict=True)]
    whole = source([last + case.randint(0, 1) for last in end])
    return case.view(whole, lambda x: x[tuple(map(slice, begin, end))], "box", [*begin, *end])


def stepped(case, shape, source):
    steps = [case.choice([1, 1, 2, 3, -1, -2]) for _ in shape]
    begin = [case.randint(0, 1) for _ in shape]
    end = [
        first + (extent - 1) * abs(step) + case.randint(1, abs(step))
        for first, extent, step in zip(begin, shape, steps, strict=True)
    ]
    inside = tuple(map(slice, begin, end))
    every = tuple(slice(None, None, step) for step in steps)
    return case.view(source(end), lambda x: x[inside][every], "stepped", [*begin, *end, *steps])


def transposed(case, shape, source):
    return case.view(source(shape[::-1]), np.transpose, "transposed")


def permuted(case, shape, source):
    order = case.sample(range(len(shape)), len(shape))
    whole = source([shape[order.index(axis)] for axis in range(len(shape))])
    return case.view(whole, lambda x: x.transpose(order), "permuted", order)


def backwards(case, shape, source):
    axis = case.axis(shape)
    return case.view(source(shape), lambda x: np.flip(x, axis), "reversed", [axis])


def reshaped(case, shape, source):
    other = [1] * case.randint(1, 4)
    for extent in shape:
        other[case.randrange(len(other))] *= extent
    whole = source(other)
    free_axis = case.randrange(len(shape))
    given = [-1 if axis == free_axis else extent for axis, extent in enumerate(shape)]
    return case.view(whole, lambda x: x.reshape(given), "reshaped", given)


VIEWS = [box, stepped, transposed, permuted, backwards, reshaped]


def common_type(*operands):
    """Runnel's rule, in which integers never widen a float, and nor does a host number."""
    if any(each.ndim > 0 and each.dtype == np.float64 for each in operands):
        return np.float64
    return np.float32 if any(each.dtype.kind == "f" for each in operands) else np.int32


def divide(a, b):
    return a / b if a.dtype.kind == "f" else np.trunc(a / b).astype(a.dtype)


BINARY = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": divide,
    "remainder": np.fmod,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "less": np.less,
    "greater_equal": np.greater_equal,
    "equal": np.equal,
}
NOT_ZERO = [-7, -2, -1, 1, 2, 3, 8]


def combined(operation, a, b):
    dtype = common_type(a, b)
    result = BINARY[operation](a.astype(dtype), b.astype(dtype))
    return result.astype(np.uint8 if result.dtype == bool else dtype)


def second_operand(case, shape, keeps_integers=False):
    if case.random() < 0.25:
        return case.number(NOT_ZERO if keeps_integers else [*NOT_ZERO, 0.5, -1.5, 2.25])
    dtype = "int32" if keeps_integers else case.choice([case.dtype, "int32", "float32"])
    return case.operand(case.narrowed(shape), dtype, NOT_ZERO)


def binary(operation, case):
    shape = case.shape()
    operands = [case.operand(case.narrowed(shape), values=NOT_ZERO), second_operand(case, shape)]
    case.shuffle(operands)
    result = case.make(combined(operation, *operands), operation, operands)
    case.expect(result, exact=operation != "divide" or result.dtype.kind != "f")


def formula(case):
    """Several operations in a row, which fuse."""
    shape = case.shape()
    result = case.operand(shape)
    for operation in case.choices(["add", "subtract", "multiply", "minimum"], k=3):
        other = second_operand(case, shape)
        result = case.make(combined(operation, result, other), operation, [result, other])
    condition = case.operand(case.narrowed(shape), "int32", [0, 0, 1, -3])
    other = second_operand(case, shape)
    chosen = np.where(condition, result, other).astype(common_type(result, other))
    case.expect(case.make(chosen, "where", [condition, result, other]))


def function(name, case):
    x = case.operand(case.shape(), values=range(1, 10))
    exact = getattr(np, name)(x.astype(np.float64))
    case.expect(case.make(exact.astype(common_type(x, np.array(1.0))), name, [x]), exact=False)


def update(operation, case):
    shape = case.shape()
    target = case.operand(shape)
    other = second_operand(case, shape, keeps_integers=case.dtype == "int32")
    case.store(target, other if operation == "assign" else combined(operation, target, other))
    case.line(f"{operation}_into", [target, other])


REDUCTIONS = {
    "sum": (np.sum, {"int32": "int64"}),
    "min": (np.min, {}),
    "max": (np.max, {}),
    "argmin": (np.argmin, dict.fromkeys(TYPE_NAMES, "uint32")),
    "argmax": (np.argmax, dict.fromkeys(TYPE_NAMES, "uint32")),
    "mean": (np.mean, {"int32": "float32"}),
    "variance": (np.var, {"int32": "float32"}),
}


def reduction(name, into, case):
    x = case.operand(case.shape())
    axis = None if case.random() < 0.2 else case.axis(x.shape)
    keep = case.random() < 0.5
    reduce, result_types = REDUCTIONS[name]
    dtype = result_types.get(case.dtype, case.dtype)
    result = np.atleast_1d(reduce(x.astype(np.float64), axis=axis, keepdims=keep)).astype(dtype)
    options = [ALL_AXES if axis is None else axis, keep]
    exact = name not in {"mean", "variance"}
    if not into:
        case.expect(case.make(result, name, [x], options), exact)
        return
    out = case.operand(list(result.shape), dtype, range(9))
    case.store(out, result)
    case.line(f"{name}_into", [out, x], options)
    if not exact:
        case.expect(case.loaded.pop(), exact)


def scan(case):
    x = case.operand(case.shape())
    axis = case.axis(x.shape)
    case.expect(case.make(np.cumsum(x, axis, x.dtype), "scan", [x], [axis]))


def sorting(operation, streams, case):
    shape = case.shape()
    axis = case.axis(shape)
    if case.random() < 0.2:
        shape[axis] = 67  # Too long for each key to meet every other.
    keys = case.operand(shape)
    descending = case.random() < 0.3
    order = np.argsort(-keys if descending else keys, axis, kind="stable")
    if operation == "argsort":
        case.expect(case.make(order.astype(np.uint32), operation, [keys], [axis, descending]))
        return
    moved = [keys] + [case.operand(shape, case.choice(["int32", "float32"])) for _ in range(streams)]
    for array in moved:
        case.store(array, np.take_along_axis(array, order, axis))
    case.line(operation, moved, [axis, descending])


def indexed(case, along):
    """A table, an axis, indices, and the subscript that NumPy takes for the same elements."""
    table = case.operand(case.shape())
    axis = case.axis(table.shape)
    if along:
        shape = [
            case.choice([1, extent, extent]) if extent > 1 else case.randint(1, 3) for extent in table.shape
        ]
        shape[axis] = case.randint(1, 6)
    else:
        shape = case.shape(most_rank=min(2, 5 - table.ndim))
    indices = case.operand(shape, case.choice(["int32", "uint32", "int64"]), range(table.shape[axis]))
    subscript = list(np.indices(table.shape, sparse=True)) if along else [slice(None)] * table.ndim
    subscript[axis] = indices
    return table, axis, indices, tuple(subscript)


def gather(along, case):
    table, axis, indices, _ = indexed(case, along)
    result = (np.take_along_axis if along else np.take)(table, indices, axis)
    case.expect(case.make(result, "gather_along" if along else "gather", [table, indices], [axis]))


def scatter(along, operator, case):
    table, axis, indices, subscript = indexed(case, along)
    values = case.operand(list(table[subscript].shape))
    if operator:
        {"sum": np.add, "max": np.maximum}[operator].at(table, subscript, values)
    else:
        # NumPy leaves open which of several values for one place wins, and Runnel takes the last in C order.
        places = np.arange(table.size).reshape(table.shape)[subscript]
        for place, value in zip(places.ravel(), values.ravel(), strict=True):
            table.flat[place] = value
    case.store(table, table)
    case.line("scatter_along" if along else "scatter", [table, values, indices], [axis], word=operator)


def matmul(sides, case):
    batch = [case.randint(1, 3), case.randint(2, 3)]
    rows, terms, columns = case.choices(sides, k=3)
    flips = [case.random() < 0.5, case.random() < 0.5]
    operands = [
        case.operand(case.narrowed([*batch, 1])[:-1] + matrix[:: -1 if flip else 1])
        for matrix, flip in zip([[rows, terms], [terms, columns]], flips, strict=True)
    ]
    a, b = (each.swapaxes(-1, -2) if flip else each for each, flip in zip(operands, flips, strict=True))
    product = a @ b
    out = case.operand(list(product.shape))
    case.store(out, product)
    case.line("matmul_into", [out, *operands], flips)


GROUPS = {
    "expressions": [
        *(partial(binary, operation) for operation in BINARY),
        *(partial(function, name) for name in ["sqrt", "exp", "log", "tanh"]),
        *(partial(update, operation) for operation in ["assign", "add", "subtract", "multiply"]),
        formula,
        formula,
    ],
    "reductions": [*(partial(reduction, name, into) for name in REDUCTIONS for into in [False, True]), scan],
    "sorts": [partial(sorting, "argsort", 0), *(partial(sorting, "sort", streams) for streams in range(3))],
    "indices": [
        *(partial(gather, along) for along in [False, True]),
        *(partial(scatter, along, operator) for along in [False, True] for operator in ["", "sum", "max"]),
    ],
    "products": [partial(matmul, [1, 2, 3, 7]), partial(matmul, [12, 13, 17])],
}


def main(group, first_seed, rounds):
    for seed in range(int(first_seed), int(first_seed) + int(rounds)):
        for number, build in enumerate(GROUPS[group]):
            case = Case(f"{group} {seed}.{number}")
            build(case)
            for array in case.loaded:
                case.expect(array)


if __name__ == "__main__":
    main(*sys.argv[1:])
