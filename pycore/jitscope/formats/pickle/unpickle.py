"""An inert unpickler: it imports nothing and calls nothing that a pickle names.

The standard library's cannot be made safe by overriding `find_class`: five bytes make its memo take gigabytes,
and a deeply nested or widely shared dict key crashes or hangs it, all before any hook is called.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence, Sized
from itertools import repeat
from struct import Struct
from struct import error as struct_error
from typing import Any, TypeVar

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.guard import MALFORMED, MalformedError, diagnose, expect
from jitscope.formats.pickle.builders import BUILDERS, Builder
from jitscope.formats.pickle.objects import Global, PickledObject, Python2String
from jitscope.formats.pickle.structure import check_structure, dismantle
from jitscope.formats.pickle.tensor_records import HOOKS, REBUILD, TensorRecords
from jitscope.formats.tensors.tensor import Tensor

T = TypeVar("T")
S = TypeVar("S", bound=Sized)

_UINT = Struct("<I").unpack_from
_INT = Struct("<i").unpack_from
_DOUBLE = Struct(">d").unpack_from
_STEPS_PER_CHECK = 20_000
_CHARACTERS_PER_STEP = 32
_SMALL_INTEGERS = re.compile(rb"\(\]\(((?:K.){0,500}+)etR", re.DOTALL).match
"""The arguments of `build_intlist`, and the call: most of the bytes of debug records."""
_LONGEST_NAME = 2_000
_LONGEST_INTEGER = 1_024
_LARGEST_KEY = 100
_KEYS_PER_HASH = 32
_MIXED = "it uses the memo in the ways of two protocols"
_PYTHON2_MODULES = {"__builtin__": "builtins", "copy_reg": "copyreg"}
_WIDTHS = {b"U": 1, b"C": 1, b"\x8a": 1, b"T": 4, b"B": 4, b"\x8b": 4, b"\x8d": 8, b"\x8e": 8, b"\x96": 8}
"""Instructions that are followed by a length of this many bytes, and then by that much data."""


class PickleError(Error):
    """`globals` are those met before the fault: a real unpickler would have run them by then."""

    def __init__(self, message: str, globals_: dict[str, bool], *, is_truncated: bool = False) -> None:
        super().__init__(message)
        self.globals = globals_
        self.is_truncated = is_truncated


class _TruncatedError(Exception):
    pass


class _CallError(Exception):
    """Carries the exception of a builder past the handlers that take it for a bad stack or memo index."""


class Unpickler:
    """Reads one pickle into plain values, `Tensor`s, `PickledObject`s and `Global`s. Shared objects stay shared."""

    def __init__(
        self, name: str, persistent: Callable[[Any], object] | None = None, tensor_table: Sequence[Tensor] = ()
    ) -> None:
        self.name = name
        self.builders: dict[str, Builder] = BUILDERS
        self.tensor_table: Sequence[Tensor] = tensor_table
        """The tensors that a `model.json` archive refers to by number."""
        self.globals: dict[str, bool] = {}
        """Each name that the pickle imports, and whether it calls it too."""
        self.invoked: set[str] = set()
        """The unknown names that it calls, as opposed to making a bare instance of them."""
        self.end = 0
        """Where the pickle stopped."""
        self.steps = 0
        """About how many instructions it had."""
        self._persistent = persistent
        self._made: list[Any] = []
        self._memo: dict[int, object] = {}
        self._records = TensorRecords(b"", self._memo)
        self._keys_by_hash: dict[int, list[object]] = {}
        self._work = limits.PICKLE_STEPS
        self._tensors = 0

    def load(self, data: bytes, *, check_sharing: bool = True) -> Any:
        reached: dict[int, Any] = {}
        try:
            value = self._run(data)
            if check_sharing or len(self._made) > limits.NESTING:
                reached = check_structure(value, check_sharing)
            else:
                self._made.clear()  # Too few to nest too deeply.
            return value
        except _TruncatedError:
            problem, is_truncated = "is truncated: its pickle ends in the middle of a value", True
        except MalformedError as error:
            problem, is_truncated = f"is damaged: it is not a valid pickle ({str(error)[:200]})", False
        except _CallError as error:
            problem, is_truncated = diagnose(error.args[0]), False
        except MALFORMED as error:
            problem, is_truncated = diagnose(error), False
        except MemoryError:
            problem, is_truncated = "needs more memory than there is", False
        except Error as error:
            problem, is_truncated = f"cannot be read: {error}", False
        finally:
            value = None
            self._memo.clear()
            self._records = TensorRecords(b"", self._memo)
            self._keys_by_hash.clear()
            dismantle(self._made, reached)
        raise PickleError(f"{self.name} {problem}", self.globals, is_truncated=is_truncated)

    def keep(self, container: T) -> T:
        """Holds a container until `dismantle`: freeing a deeply nested one recurses through C."""
        self._made.append(container)
        return container

    def spend(self, items: S) -> S:
        """Counts a pass over `items` against the work limit: the memo lets a short pickle reuse a long value."""
        self._work -= len(items) // _CHARACTERS_PER_STEP if isinstance(items, str | bytes) else len(items)
        if self._work < 0:
            raise Error("it copies shared values more often than the limit allows")
        return items

    def note_call(self, function: Global) -> None:
        self.globals[function.name] = True

    def call(self, function: object, args: object, *, is_new: bool = False) -> object:
        # TorchScript writes an enum as its class called on a bare value.
        arguments = args if type(args) is tuple else self.keep((args,))
        if not isinstance(function, Global):
            return self.keep(PickledObject("(result of a call)", self.keep((function, arguments))))
        self.globals[function.name] = True
        builder = self.builders.get(function.name)
        try:
            built = NotImplemented if builder is None else builder(self, arguments)
        except (LookupError, struct_error) as error:
            raise _CallError(error) from None
        if built is NotImplemented:
            built = PickledObject(function.name, arguments)
            if not is_new:
                self.invoked.add(function.name)
        if isinstance(built, Tensor) and not (arguments and built is arguments[0]):
            self._count_tensor()
        return self.keep(built) if type(built) is PickledObject else built

    def set_items(self, target: object, flat: list[Any]) -> None:
        if type(target) is not dict:
            pickled = expect(target, PickledObject)
            if pickled.entries is None:
                pickled.entries = self.keep({})
            target = pickled.entries
        target.update(zip(self.checked_keys(flat[::2]), flat[1::2], strict=True))

    def checked_keys(self, keys: Any) -> Any:
        """Hashing a tuple recurses without bound, and large numbers can be chosen so that their hashes collide."""
        for key in keys:
            if type(key) is str or (type(key) is int and -(1 << 30) < key < 1 << 30):
                continue
            parts = [key]
            for part in parts:
                if type(part) is tuple:
                    parts += part[: _LARGEST_KEY + 1]
                    if len(parts) > _LARGEST_KEY:
                        raise Error(f"a dict key has more than {_LARGEST_KEY} parts")
            alike = self._keys_by_hash.setdefault(hash(key), [])
            if key not in alike:
                alike.append(key)
                if len(alike) > _KEYS_PER_HASH or len(self._keys_by_hash) > limits.PICKLE_CONTAINERS:
                    raise Error("its dict keys collide or are too many")
            self.spend(parts)
        return keys

    def _run(self, data: bytes) -> object:
        """The instructions that PyTorch writes most come first, and are spelled out here for speed."""
        stack: list[Any] = []
        marks: list[int] = []
        at = 0
        push, pop, keep, memo = stack.append, stack.pop, self._made.append, self._memo
        records = self._records = TensorRecords(data, memo)
        shortcuts = {0x5D: self._int_list, 0x28: self._tensor}  # By the instruction that follows a MARK.
        try:
            for _ in range(limits.PICKLE_STEPS // _STEPS_PER_CHECK):
                for _ in repeat(None, _STEPS_PER_CHECK):
                    code = data[at]
                    if code == 0x4B:  # BININT1
                        push(data[at + 1])
                        at += 2
                    elif code == 0x68:  # BINGET
                        push(memo[data[at + 1]])
                        at += 2
                    elif code == 0x72:  # LONG_BINPUT
                        memo[_UINT(data, at + 1)[0]] = stack[-1]
                        at += 5
                    elif code == 0x28:  # MARK
                        shortcut = shortcuts.get(data[at + 1])
                        if shortcut and stack and (found := shortcut(stack[-1], data, at)):
                            stack[-1], at = found
                        else:
                            marks.append(len(stack))
                            at += 1
                    elif code == 0x74 or code == 0x87:  # TUPLE, TUPLE3
                        start = marks.pop() if code == 0x74 else -3
                        made = tuple(stack[start:]) if code == 0x74 else (stack[-3], stack[-2], stack[-1])
                        stack[start:] = (made,)
                        keep(made)
                        at += 1
                    elif code == 0x4D:  # BININT2
                        push(data[at + 1] | data[at + 2] << 8)
                        at += 3
                    elif code == 0x58:  # BINUNICODE
                        start = at + 5
                        at = start + _UINT(data, at + 1)[0]
                        push(_text(data[start:at]))
                    elif code == 0x71:  # BINPUT
                        memo[data[at + 1]] = stack[-1]
                        at += 2
                    elif code == 0x6A:  # LONG_BINGET
                        push(memo[_UINT(data, at + 1)[0]])
                        at += 5
                    elif code == 0x52:  # REDUCE
                        args = pop()
                        stack[-1] = self.call(stack[-1], args)
                        at += 1
                    elif code == 0x29:  # EMPTY_TUPLE
                        push(())
                        at += 1
                    elif code == 0x89 or code == 0x88:  # NEWFALSE, NEWTRUE
                        push(code == 0x88)
                        at += 1
                    elif code == 0x4E:  # NONE
                        push(None)
                        at += 1
                    elif code == 0x4A:  # BININT
                        push(_INT(data, at + 1)[0])
                        at += 5
                    elif code == 0x94:  # MEMOIZE
                        if records.has_matched:
                            raise MalformedError(_MIXED)
                        memo[len(memo)] = stack[-1]
                        at += 1
                    elif code == 0x47:  # BINFLOAT
                        push(_DOUBLE(data, at + 1)[0])
                        at += 9
                    elif code == 0x2E:  # STOP
                        self.end = at + 1
                        self.steps += min(at // 2, _STEPS_PER_CHECK)
                        return stack[-1]
                    elif self._combine(code, stack, marks):
                        at += 1
                    else:
                        at = self._with_argument(data, at, stack, marks)
                self.steps += _STEPS_PER_CHECK
                if len(self.globals) > limits.PICKLE_GLOBALS:
                    raise Error(f"it names more than the limit of {limits.PICKLE_GLOBALS:,} globals")
                if len(self._made) > limits.PICKLE_CONTAINERS:
                    raise Error(f"it holds more than the limit of {limits.PICKLE_CONTAINERS:,} containers")
                if len(memo) > limits.PICKLE_MEMO:
                    raise Error(f"it remembers more than the limit of {limits.PICKLE_MEMO:,} values")
            raise Error(f"it has more than the limit of {limits.PICKLE_STEPS:,} instructions")
        except (IndexError, struct_error):
            if at + 9 > len(data):
                raise _TruncatedError from None
            raise MalformedError(f"the instruction at byte {at} lacks its operands") from None
        except KeyError:
            raise MalformedError(f"byte {at} refers to something that was never stored") from None

    def _int_list(self, function: object, data: bytes, at: int) -> tuple[object, int] | None:
        """A whole list of small integers in one step, and where it ends."""
        is_builder = type(function) is Global and function.name == "torch.jit._pickle.build_intlist"
        found = _SMALL_INTEGERS(data, at) if is_builder else None
        if found is None:
            return None
        self.globals["torch.jit._pickle.build_intlist"] = True
        return self.keep(self.spend(list(found[1][1::2]))), found.end()

    def _tensor(self, function: object, data: bytes, at: int) -> tuple[object, int] | None:
        """A whole tensor in one step, and where it ends."""
        is_builder = type(function) is Global and function.name == REBUILD and HOOKS in self.builders
        found = self._records.read(at, self._refer) if is_builder else None
        if found is not None:
            self.globals[REBUILD] = self.globals[HOOKS] = True
            self._count_tensor()
        return found

    def _count_tensor(self) -> None:
        self._tensors += 1
        if self._tensors > limits.PICKLE_TENSORS:
            raise Error(f"it holds more than the limit of {limits.PICKLE_TENSORS:,} tensors")

    def _combine(self, code: int, stack: list[Any], marks: list[int]) -> bool:
        """Carries out an instruction that works on the stack alone. False if this is none of them."""
        match chr(code):
            case "Q":  # BINPERSID
                stack[-1] = self._refer(stack[-1])
            case "}":  # EMPTY_DICT
                stack.append(self.keep({}))
            case "u" | "s":  # SETITEMS, SETITEM
                flat = _take(stack, marks.pop() if code == 0x75 else -2)
                self.set_items(stack[-1], flat)
            case "\x81":  # NEWOBJ
                args = stack.pop()
                stack[-1] = self.call(stack[-1], args, is_new=True)
            case "b":  # BUILD
                state = stack.pop()
                if type(stack[-1]) is PickledObject:
                    stack[-1].state = state
            case "]":  # EMPTY_LIST
                stack.append(self.keep([]))
            case "e" | "a":  # APPENDS, APPEND
                items = _take(stack, marks.pop() if code == 0x65 else -1)
                self._list_of(stack[-1]).extend(items)
            case "\x85" | "\x86":  # TUPLE1, TUPLE2
                stack.append(self.keep(tuple(_take(stack, 0x84 - code))))
            case "l":  # LIST
                stack.append(self.keep(_take(stack, marks.pop())))
            case "d":  # DICT
                flat = _take(stack, marks.pop())
                stack.append(self.keep({}))
                self.set_items(stack[-1], flat)
            case "\x8f":  # EMPTY_SET
                stack.append(self.keep(set()))
            case "\x90":  # ADDITEMS
                items = self.checked_keys(_take(stack, marks.pop()))
                expect(stack[-1], set).update(items)
            case "\x91":  # FROZENSET
                stack.append(self.call(Global("builtins.frozenset"), self.keep(_take(stack, marks.pop()))))
            case "\x93":  # STACK_GLOBAL
                module, name = _take(stack, -2)
                stack.append(self._global(expect(module, str), expect(name, str)))
            case "\x92":  # NEWOBJ_EX
                class_, args, keywords = _take(stack, -3)
                stack.append(
                    self.call(class_, self.keep((*self.spend(expect(args, tuple)), keywords)) if keywords else args)
                )
            case "o":  # OBJ
                class_, *args = _take(stack, marks.pop())
                stack.append(self.call(class_, self.keep(tuple(args))))
            case "0":  # POP
                (marks if marks and marks[-1] == len(stack) else stack).pop()
            case "1":  # POP_MARK
                _take(stack, marks.pop())
            case "2":  # DUP
                stack.append(stack[-1])
            case _:
                return False
        return True

    def _with_argument(self, data: bytes, at: int, stack: list[Any], marks: list[int]) -> int:
        """Carries out one of the rarer instructions that data follows, and returns where the next one starts."""
        code, at = data[at : at + 1], at + 1
        if code == b"\x8c":  # SHORT_BINUNICODE
            end = at + 1 + data[at]
            stack.append(_text(data[at + 1 : end]))
            return end
        if code in b"ci":  # GLOBAL, INST
            module, at = _line(data, at)
            name, at = _line(data, at)
            found = self._global(_text(module), _text(name))
            stack.append(found if code == b"c" else self.call(found, self.keep(tuple(_take(stack, marks.pop())))))
            return at
        if code in b"\x80\x95":  # PROTO, FRAME
            return at + (1 if code == b"\x80" else 8)
        if code in _WIDTHS:
            start = at + _WIDTHS[code]
            end = start + int.from_bytes(data[at:start], "little")
            if end > len(data):
                raise _TruncatedError
            stack.append(_counted_value(code, data[start:end]))
            return end
        if code in b"\x82\x83\x84":  # EXT1, EXT2, EXT4
            end = at + (1 << code[0] - 0x82)
            stack.append(self._global("copyreg", f"extension_{int.from_bytes(data[at:end], 'little')}"))
            return end
        if code not in b"ILFSVPgp":
            raise MalformedError(f"byte {at - 1} is no instruction")
        line, at = _line(data, at)
        if code == b"p":  # PUT
            self._memo[int(line[:10])] = stack[-1]
        elif code == b"g":  # GET
            if self._records.has_matched:
                raise MalformedError(_MIXED)
            stack.append(self._memo[int(line[:10])])
        else:
            stack.append(self._refer(_text(line)) if code == b"P" else _written_value(code, line))
        return at

    def _global(self, module: str, name: str) -> Global:
        if len(module) + len(name) > _LONGEST_NAME:
            raise Error(f"it names a global of more than {_LONGEST_NAME:,} characters")
        qualified = self.spend(f"{_PYTHON2_MODULES.get(module, module)}.{name}")
        self.globals.setdefault(qualified, False)
        return Global(qualified)

    def _refer(self, identifier: object) -> object:
        try:
            found = NotImplemented if self._persistent is None else self._persistent(identifier)
        except (LookupError, struct_error) as error:
            raise _CallError(error) from None
        if found is NotImplemented:
            return self.keep(PickledObject("(persistent reference)", self.keep((identifier,))))
        return found

    def _list_of(self, target: object) -> list[object]:
        if type(target) is list:
            return target
        pickled = expect(target, PickledObject)
        if pickled.items is None:
            pickled.items = self.keep([])
        return pickled.items


def _take(stack: list[Any], start: int) -> list[Any]:
    if start < -len(stack):
        raise IndexError
    items = stack[start:]
    del stack[start:]
    return items


def _text(raw: bytes) -> str:
    return raw.decode("utf-8", "replace")


def _line(data: bytes, at: int) -> tuple[bytes, int]:
    end = data.find(b"\n", at)
    if end < 0:
        raise _TruncatedError
    return data[at:end], end + 1


def _python2_string(raw: bytes) -> str:
    return _text(raw) if raw.isascii() else Python2String(raw)


def _counted_value(code: bytes, raw: bytes) -> object:
    if code in b"\x8a\x8b":  # LONG1, LONG4
        if len(raw) > _LONGEST_INTEGER:
            raise Error(f"it holds an integer of more than {_LONGEST_INTEGER:,} bytes")
        return int.from_bytes(raw, "little", signed=True)
    if code in b"UT":  # SHORT_BINSTRING, BINSTRING
        return _python2_string(raw)
    return _text(raw) if code == b"\x8d" else raw


def _written_value(code: bytes, line: bytes) -> object:
    """The values of protocol 0, which writes each as a line of text."""
    if code == b"F":
        return float(line)
    if code == b"V":
        return _text(line.decode("raw-unicode-escape").encode(errors="replace"))
    if code == b"S":
        # An unknown escape is kept as it is. The codec does the same, but with a warning.
        known = re.sub(rb"""(\\[\\'"abfnrtvx0-3])|\\""", lambda match: match[1] or b"\\\\", line.strip()[1:-1])
        return _python2_string(known.decode("unicode-escape").encode("latin-1"))
    return line == b"01" if line in (b"00", b"01") else int(line.removesuffix(b"L"))
