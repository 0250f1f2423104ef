"""Text for the values of the standard library and of NumPy that pickle as bytes or pieces, such as dates."""

from __future__ import annotations

from typing import Final

from jitscope.formats.pickle.objects import PickledObject, Python2String

_MODULES: Final = ("datetime.", "pathlib.", "builtins.", "decimal.", "fractions.", "uuid.", "numpy.", "torch.torch_")
_LONGEST_PART: Final = 4096


class Written:
    """Stands in a tree for an object that is best shown as one value."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


def written(pickled: PickledObject) -> Written | None:
    if not pickled.name.startswith(_MODULES) or len(pickled.args) > 100:
        return None
    text = _text(pickled.name.rpartition(".")[2], pickled)
    return None if text is None else Written(text)


def _text(name: str, pickled: PickledObject) -> str | None:
    args = [arg.raw if isinstance(arg, Python2String) else arg for arg in pickled.args]
    match name, args:
        case "date", [bytes(data)] if len(data) == 4:
            return _date(data)
        case "datetime", [bytes(data), *zone] if len(data) == 10:
            return f"{_date(data)} {_time(data[4:])}{_zone(*zone[:1])}"
        case "time", [bytes(data), *zone] if len(data) == 6:
            return _time(data) + _zone(*zone[:1])
        case "timedelta", [int(days), int(seconds), int(micro)]:
            clock = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}" + (f".{micro:06}" if micro else "")
            return f"{days} day{'s' * (abs(days) != 1)}, {clock}" if days else clock
        case "range" | "xrange", [int(start), int(stop), int(step)]:
            return f"range({start}, {stop}{f', {step}' * (step != 1)})"
        case "Fraction", [int(numerator), int(denominator)]:
            return f"{numerator}/{denominator}"
        case "Decimal" | "Fraction" | "TorchVersion", [str(text)] if len(text) <= _LONGEST_PART:
            return text
        case "UUID", _ if isinstance(pickled.state, dict) and type(number := pickled.state.get("int")) is int:
            digits = f"{number:032x}"
            return "-".join([digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]])
        case "scalar", [PickledObject(args=(str(code), *_)), bytes(data)] if code[:1] == "U":
            return (
                repr(data[: 4 * _LONGEST_PART].decode("utf-32-le", "replace")) if len(data) <= _LONGEST_PART else None
            )
    parts = [arg for arg in args if isinstance(arg, str) and len(arg) <= _LONGEST_PART]
    if name.endswith("Path") and len(parts) == len(args):
        separator = "\\" if "Windows" in name else "/"
        return separator.join([part.removesuffix(separator) for part in parts[:-1]] + parts[-1:]) or "."
    return None


def _date(data: bytes) -> str:
    """The top bit of the month, or of a time's hour, tells the two readings of an hour that occurs twice."""
    return f"{data[0] << 8 | data[1]:04}-{data[2] & 127:02}-{data[3]:02}"


def _time(data: bytes) -> str:
    micro = int.from_bytes(data[3:], "big")
    return f"{data[0] & 127:02}:{data[1]:02}:{data[2]:02}" + (f".{micro:06}" if micro else "")


def _zone(zone: object = None) -> str:
    match zone:
        case PickledObject(name="datetime.timezone", args=(PickledObject(args=(int(days), int(seconds), _)), *_)):
            minutes = days * 1440 + seconds // 60
            return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
        case PickledObject():
            return " " + next((arg[:100] for arg in zone.args if isinstance(arg, str)), zone.name[:100])
    return ""
