"""Short vectors for kernels, where Numba's own vectoriser gives up.

`load` gives a value that holds several numbers. It takes `+ - * / & >>`, `<` and `>`, with another of its
kind or with a scalar. Everything here is LLVM's portable vector code, so it compiles for any processor.
Positions count elements of a C-contiguous array as if it were flat.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from fit_tracking.compiled.kernel import numba

types, cgutils = numba.types, numba.core.cgutils
intrinsic: Callable[..., Any] = numba.extending.intrinsic(prefer_literal=True)

WIDTH = 16
"""Lanes of float32 that kernels work on at once: one register at best, four at worst."""


class _Lanes(numba.types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Lanes({dtype}, {count})")

    @property
    def llvm(self) -> Any:
        element = ir.FloatType() if self.is_float else ir.IntType(getattr(self.dtype, "bitwidth", 1))
        return ir.VectorType(element, self.count)


@numba.extending.register_model(_Lanes)
class _LanesModel(numba.extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, kind.llvm)


def _is_arm(builder: Any) -> bool:
    return bool(builder.module.triple.startswith(("aarch64", "arm")))


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    indices = list(order)
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(indices))(indices))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    if isinstance(kind, _Lanes):
        return value
    scalar = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(lanes.llvm(ir.Undefined), scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * lanes.count)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, lanes: _Lanes) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    position = context.cast(builder, args[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for end in (position, builder.add(position, position.type(lanes.count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(array.data, [position]), lanes.llvm.as_pointer())


def _call(builder: Any, name: str, result: Any, args: list[Any], flags: tuple[str, ...] = ()) -> Any:
    vector = args[-1].type
    element = "f32" if vector.element == ir.FloatType() else str(vector.element)
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{vector.count}{element}")
    return builder.call(function, args, fastmath=flags)


@intrinsic
def load(_: Any, array: Any, position: Any, count: Any) -> Any:
    """`count` neighbouring elements, where `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = _Lanes(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, lanes), align=1)

    return lanes(array, position, count), emit


@intrinsic
def repeat_pair(_: Any, array: Any, position: Any) -> Any:
    """Two neighbouring int16 values, `WIDTH` times over."""
    lanes, pairs = _Lanes(types.int16, 2 * WIDTH), _Lanes(types.int32, WIDTH)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _pointer(context, builder, signature, args, _Lanes(types.int16, 2))
        if _is_arm(builder):  # NEON multiplies by one lane of a register.
            pair = builder.load(pointer, align=1)
            return _shuffle(builder, pair, pair, [0, 1] * WIDTH)
        pair = builder.load(builder.bitcast(pointer, ir.IntType(32).as_pointer()), align=1)
        return builder.bitcast(_spread(context, builder, pair, types.int32, pairs), lanes.llvm)

    return (lanes(array, position), emit) if array.dtype == types.int16 else None


@intrinsic
def store(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args, lanes), align=1)

    return (types.none(array, position, lanes), emit) if array.dtype == lanes.dtype else None


@intrinsic
def zeros(_: Any, dtype: Any, count: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = _Lanes(dtype.dtype, count.literal_value)
    return lanes(dtype, count), lambda *_: lanes.llvm(None)


@intrinsic
def convert(_: Any, source: Any, dtype: Any) -> Any:
    """Change the type of signed numbers. Floats are cut towards zero."""
    lanes = _Lanes(dtype.dtype, source.count)
    if source.is_float or lanes.is_float:
        how = "fptosi" if source.is_float else "sitofp"
    else:
        how = "sext" if lanes.dtype.bitwidth > source.dtype.bitwidth else "trunc"
    return lanes(source, dtype), lambda _, builder, __, args: getattr(builder, how)(args[0], lanes.llvm)


@intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    lanes = chosen if isinstance(chosen, _Lanes) else otherwise

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sides = [_spread(context, builder, args[i], signature.args[i], lanes) for i in (1, 2)]
        return builder.select(args[0], *sides)

    return lanes(condition, chosen, otherwise), emit


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda _, builder, __, args: _call(builder, "sqrt", lanes.llvm, list(args))


@intrinsic
def absolute(_: Any, lanes: Any) -> Any:
    """Of floats."""
    return lanes(lanes), lambda _, builder, __, args: _call(builder, "fabs", lanes.llvm, list(args))


@intrinsic
def add_saturated(_: Any, left: Any, right: Any) -> Any:
    """Of integers. A result beyond their range becomes its nearest end."""
    return left(left, right), lambda _, builder, __, args: _call(builder, "sadd.sat", left.llvm, list(args))


@intrinsic
def subtract_saturated(_: Any, left: Any, right: Any) -> Any:
    return left(left, right), lambda _, builder, __, args: _call(builder, "ssub.sat", left.llvm, list(args))


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        element = lanes.llvm.element
        if lanes.is_float:
            return _call(builder, "vector.reduce.fadd", element, [element(-0.0), args[0]], ("reassoc",))
        return _call(builder, "vector.reduce.add", element, [args[0]])

    return lanes.dtype(lanes), emit


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """Of floats, none of them NaN."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", lanes.llvm.element, [args[0]], ("nnan",))

    return lanes.dtype(lanes), emit


@intrinsic
def split(_: Any, source: Any) -> Any:
    """The even lanes and the odd lanes."""
    halves = types.UniTuple(_Lanes(source.dtype, source.count // 2), 2)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        parts = [_shuffle(builder, args[0], args[0], range(first, source.count, 2)) for first in (0, 1)]
        return context.make_tuple(builder, halves, parts)

    return halves(source), emit


@intrinsic
def add_pair_products(_: Any, sums: Any, left: Any, right: Any) -> Any:
    """sums[i] + left[2i] × right[2i] + left[2i + 1] × right[2i + 1], from int16 to int32."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def halves(value: Any) -> list[Any]:
            return [_shuffle(builder, value, value, range(first, left.count, 2)) for first in (0, 1)]

        def product(*factors: Any) -> Any:
            wide = _Lanes(types.int32, factors[0].type.count).llvm
            return builder.mul(*(builder.sext(each, wide) for each in factors))

        # The same sums, but LLVM finds NEON's smlal only in this order, and x86's pmaddwd in the other.
        if _is_arm(builder):
            even, odd = map(product, halves(args[1]), halves(args[2]))
            return builder.add(builder.add(args[0], even), odd)
        return builder.add(args[0], builder.add(*halves(product(args[1], args[2]))))

    return sums(sums, left, right), emit


@intrinsic
def interleave(_: Any, even: Any, odd: Any) -> Any:
    """The inverse of `split`."""
    order = [i // 2 + i % 2 * even.count for i in range(2 * even.count)]
    lanes = _Lanes(even.dtype, len(order))
    return lanes(even, odd), lambda _, builder, __, args: _shuffle(builder, args[0], args[1], order)


@intrinsic
def store_fours(_: Any, array: Any, position: Any, step: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Store a[i], b[i], c[i] and d[i] side by side at `position + i × step`, for each lane i of 32 bits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def mixed(left: Any, right: Any, *patterns: tuple[int, ...]) -> list[Any]:
            """Within each four lanes, which is the shuffle that processors are fastest at."""
            starts = range(0, a.count, 4)
            orders = ([at + i % 4 + i // 4 * a.count for at in starts for i in each] for each in patterns)
            return [_shuffle(builder, left, right, order) for order in orders]

        pairs = (mixed(*args[at : at + 2], (0, 4, 1, 5), (2, 6, 3, 7)) for at in (3, 5))
        fours = [each for two in zip(*pairs, strict=True) for each in mixed(*two, (0, 1, 4, 5), (2, 3, 6, 7))]
        for lane in range(a.count):
            at, own = builder.add(args[1], builder.mul(args[2], args[2].type(lane))), fours[lane % 4]
            pointer = _pointer(context, builder, signature, (args[0], at), _Lanes(a.dtype, 4))
            builder.store(_shuffle(builder, own, own, range(lane & ~3, (lane & ~3) + 4)), pointer, align=1)

    return (types.none(array, types.intp, types.intp, a, a, a, a), emit) if array.dtype == a.dtype else None


@intrinsic
def gather_int32(_: Any, array: Any, start: Any, offsets: Any, position: Any) -> Any:
    """Four bytes at each of `WIDTH` byte offsets from `start`, which are listed from `offsets[position]` on.

    The bytes are never bounds-checked.
    """
    lanes = _Lanes(types.int32, WIDTH)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = cgutils.pointer_add(
            builder, context.make_array(array)(context, builder, args[0]).data, args[1], cgutils.voidptr_t
        )
        listed = builder.gep(context.make_array(offsets)(context, builder, args[2]).data, [args[3]])
        found, number = lanes.llvm(ir.Undefined), ir.IntType(32)
        for lane in map(number, range(WIDTH)):
            address = builder.gep(data, [builder.load(builder.gep(listed, [lane]))])
            found = builder.insert_element(
                found, builder.load(builder.bitcast(address, number.as_pointer()), align=1), lane
            )
        return found

    return lanes(array, types.intp, offsets, types.intp), emit


@intrinsic
def prefetch(_: Any, array: Any, byte_offset: Any) -> Any:
    """Ask for a cache line ahead of its use. Any offset is safe."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address, number = cgutils.pointer_add(builder, data, args[1], cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(2), number(1)])

    return types.none(array, types.intp), emit


def _define(function: Any, float_code: str | None, integer_code: str | None) -> None:
    compares = float_code in ("<", ">")

    @numba.extending.type_callable(function)
    def infer(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            kinds = {kind for kind in (left, right) if isinstance(kind, _Lanes)}
            if len(kinds) != 1:
                return None
            lanes = kinds.pop()
            return _Lanes(types.boolean, lanes.count) if compares else lanes

        return result

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = next(kind for kind in signature.args if isinstance(kind, _Lanes))
        sides = [_spread(context, builder, *pair, lanes) for pair in zip(args, signature.args, strict=True)]
        if compares:
            return (builder.fcmp_ordered if lanes.is_float else builder.icmp_signed)(float_code, *sides)
        return getattr(builder, str(float_code if lanes.is_float else integer_code))(*sides)

    for operands in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        numba.extending.lower_builtin(function, *operands)(emit)


_define(operator.add, "fadd", "add")
_define(operator.iadd, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", None)
_define(operator.and_, None, "and_")
_define(operator.rshift, None, "ashr")
_define(operator.lt, "<", "<")
_define(operator.gt, ">", ">")
