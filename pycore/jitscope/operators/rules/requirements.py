"""The checks that many rules share. Each rejects a call that cannot run, or records when it does."""

from __future__ import annotations

from collections.abc import Sequence

from jitscope.ir.abstract import Shape, Size, format_shape
from jitscope.operators.rules.size_arithmetic import (
    Test,
    differs,
    divided,
    either,
    equals,
    is_multiple,
    larger,
    reaches,
    smaller,
    times,
)
from jitscope.operators.rules.support import RejectedError, Tensor
from jitscope.sizes import Condition, Context, Formula


def require(context: Context, test: Test, complaint: str, *values: object, reason: str = "") -> None:
    """The call runs only if the test holds. `complaint` is a template for the values, among which tuples are shapes.

    The reason of the requirement is the complaint up to its ", got", unless another is given.
    """
    if test is True or test is None or (test is not False and context.decide(test)):
        return
    text = complaint.format(*[format_shape(value) if isinstance(value, tuple) else value for value in values])
    if not context.require(test, reason or text.partition(", got")[0]):
        raise RejectedError(text)


def holds(context: Context, test: Test) -> bool | None:
    return test if test is None or type(test) is bool else context.decide(test)


def decided(context: Context, test: Test, what: str) -> bool | None:
    """As `holds`, for a test on which the form of the result depends. If it is open, the context is told."""
    answer = holds(context, test)
    if answer is None and isinstance(test, Condition):
        context.ask(test, what)
    return answer


def agree(context: Context, expected: Size, got: Size, what: str) -> Size:
    """The one size that both must be. `what` is a phrase with a place for the number: `"{} channels"`."""
    if expected is None or expected == got:
        return got
    require(context, equals(expected, got), f"expects {what}, got {{}}", expected, got)
    return got if isinstance(got, int) else expected


def same_shape(
    context: Context, a: Shape | None, b: Shape | None, what: str = "tensors of the same shape"
) -> Shape | None:
    if a is None or a == b:
        return b
    if b is None:
        return a
    for test in (len(a) == len(b), *[equals(x, y) for x, y in zip(a, b, strict=False) if x != y]):
        require(context, test, f"expects {what}, got {{}} and {{}}", a, b)
    return tuple([y if x is None or isinstance(y, int) else x for x, y in zip(a, b, strict=True)])


def checked(context: Context, shape: Shape) -> Shape:
    for size in shape:
        if type(size) is not int or size < 0:
            complaint = "would make a tensor with a negative size: {}"
            require(context, reaches(size, 0), complaint, shape, reason="expects sizes that are not negative")
    return shape


def positive(context: Context, size: Size, what: str) -> Size:
    if type(size) is not int or size < 1:
        require(context, reaches(size, 1), f"expects a positive {what}, got {{}}", size)
    return size


def not_empty(context: Context, sizes: Shape, what: str = "input") -> None:
    for size in sizes:
        if type(size) is not int or size < 1:
            require(context, reaches(size, 1), f"expects {what} that is not empty, got sizes {{}}", sizes)


def share(context: Context, size: Size, parts: Size, what: str) -> Size:
    """The size of each of these equal parts."""
    positive(context, parts, "divisor")
    require(context, is_multiple(size, parts), f"expects {what} divisible by {{}}, got {{}}", parts, size)
    return divided(size, parts)


def requested(context: Context, size: Size) -> Size:
    """A size for which -1 has a meaning of its own. A formula that may be -1 is unknown."""
    if not isinstance(size, Formula):
        return size
    size = context.simplify(size)
    if not decided(context, differs(size, -1), "a size of -1 has another meaning"):
        return None
    return size


def _broadcast_size(context: Context, x: Size, y: Size) -> Size:
    """The result of broadcasting two sizes that are known to allow it."""
    if holds(context, equals(x, 1)) or holds(context, differs(y, 1)):
        return x if isinstance(x, int) and x != 1 else y
    if holds(context, equals(y, 1)) or holds(context, differs(x, 1)):
        return x
    return times(larger(x, y), smaller(1, smaller(x, y)))


def broadcast_pair(context: Context, a: Shape, b: Shape) -> Shape:
    if a == b or not b:
        return a
    if not a:
        return b
    result = list(a if len(a) >= len(b) else b)
    for at in range(-min(len(a), len(b)), 0):
        x, y = a[at], b[at]
        if x == 1:
            result[at] = y
        elif y in (x, 1):
            result[at] = x
        else:
            test = either(equals(x, y), equals(x, 1), equals(y, 1))
            complaint = "cannot broadcast {} with {}: {} is not {}"
            require(context, test, complaint, a, b, x, y, reason="expects sizes that are equal or 1, to broadcast them")
            result[at] = _broadcast_size(context, x, y)
    return tuple(result)


def broadcast(context: Context, tensors: Sequence[Tensor]) -> Shape | None:
    result: Shape = ()
    for tensor in tensors:
        if tensor.shape is None:
            return None
        result = broadcast_pair(context, result, tensor.shape)
    return result


def fits(context: Context, x: Tensor, shape: Shape | None) -> None:
    """Checks that the tensor can be broadcast to the shape."""
    if x.shape is None or shape is None:
        return
    complaint = "cannot broadcast {} to {}"
    require(context, len(x.shape) <= len(shape), complaint, x.shape, shape)
    for size, goal in zip(reversed(x.shape), reversed(shape), strict=False):
        if size not in (1, goal):
            test = either(equals(size, goal), equals(size, 1))
            require(context, test, complaint, x.shape, shape, reason="expects a size that is 1 or that of its target")


def has_one_each(context: Context, given: Tensor | None, number: Size, what: str) -> None:
    """Checks a bias, or the like, that has one element for each of something."""
    if given is not None and given.shape != (number,):
        agree(context, number, given.numel, what)
