"""The compiler's cases and random programs, saved by PyTorch and decompiled, do what PyTorch does with the file.

JITSCOPE_PROGRAMS=2000 pytest tests/decompiler/test_functions_against_pytorch.py
"""

import inspect
import io
import os
import re
from collections import Counter
from pathlib import Path
from random import Random

import pytest
from program_writer import program
from rebuilding import assert_same, import_file, outcome, rebuild, saved

torch = pytest.importorskip("torch")
pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("filled_memory")]

SOURCES = sorted((Path(__file__).parents[1] / "compiler" / "cases").glob("*.py"))
CHECKS_ITS_TYPES = ("to_list",)
"""TorchScript's `tolist` refuses a tensor that does not fit the annotation, and Python's takes it."""
PROGRAMS = int(os.environ.get("JITSCOPE_PROGRAMS", "100"))


def value_of(type_, random):
    """Raises LookupError for a type that Python cannot pass."""
    kind = type_.kind().removesuffix("Type")
    parts = type_.containedTypes() if kind in ("List", "Tuple", "Dict", "Optional", "Union") else []
    return {
        "Tensor": lambda: torch.rand(random.choice([(3, 3), (3, 3, 3), (3, 3, 3, 3)])) - 0.3,
        "Int": lambda: random.choice([0, 1, 1, 2, 2, 3, 5, -1]),
        "Float": lambda: random.choice([0.0, 0.5, 2.0, -1.5]),
        "Number": lambda: random.choice([2, 0.5]),
        "Bool": lambda: random.random() < 0.5,
        "String": lambda: random.choice(["a", "b c", "Key"]),
        "Any": lambda: random.choice([1, "a", 0.5, [1], torch.ones(2)]),
        "DeviceObj": lambda: torch.device("cpu"),
        "None": lambda: None,
        "List": lambda: [value_of(parts[0], random) for _ in range(3)],
        "Tuple": lambda: tuple(value_of(part, random) for part in parts),
        "Dict": lambda: {value_of(parts[0], random): value_of(parts[1], random) for _ in range(4)},
        "Optional": lambda: random.choice([None, value_of(parts[0], random)]),
        "Union": lambda: value_of(random.choice(parts), random),
    }[kind]()


def compare(function, folder, capfd=None):
    """How it went."""
    try:
        file = saved(torch.jit.script(function))
        original = torch.jit.load(io.BytesIO(file))
    except (RuntimeError, UnicodeDecodeError):
        return "PyTorch cannot save and load it"
    rebuilt, result = rebuild(io.BytesIO(file), folder)
    if result.warnings:
        return "warned of"
    random, verdict = Random(0), "always raises"
    torch.manual_seed(0)
    for _ in range(8):
        try:
            # PyTorch crashes on a number that is no dtype.
            formals = original.forward.schema.arguments[1:]
            args = [torch.float64 if each.name == "dtype" else value_of(each.type, random) for each in formals]
        except LookupError:
            return "takes an object"
        if capfd is None and "while " in inspect.getsource(function):  # These end only on positive numbers.
            args = [abs(arg) + 1 if type(arg) in (int, torch.Tensor) else arg for arg in args]
        want, printed = outcome(original, args), capfd and capfd.readouterr().out
        if want[1] is None and want[0] != "raises":
            return want[0]
        try:
            got = outcome(rebuilt, args)
            if want[1] is None and function.__name__ in CHECKS_ITS_TYPES:
                continue
            assert_same(want, got)
            assert want[1] is None or printed == (capfd and capfd.readouterr().out)
        except (AssertionError, NameError, TypeError, ValueError) as error:
            return f"{folder / 'model.py'} differs: {str(want[0])[:200]} {str(error)[:200]} on {str(args)[:200]}"
        if capfd:
            capfd.readouterr()
        verdict = verdict if want[1] is None else "equal"
    return verdict


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)
def test_the_compilers_cases(path, tmp_path):
    module = import_file(path)
    names = re.findall(r"(?m)^def (\w+)", path.read_text(encoding="utf-8"))
    functions = {name: getattr(module, name) for name in names}
    verdicts = Counter(compare(each, tmp_path / name) for name, each in functions.items() if inspect.isfunction(each))
    print(dict(verdicts))
    assert [verdict for verdict in verdicts if "differs" in verdict] == []
    assert verdicts["equal"] >= 0.5 * (verdicts.total() - verdicts["takes an object"])


def runnable(text):
    """The program with a bound on its loops, an object of its own, and a print of its variables."""
    text = text.replace(", tally: Tally", "")
    text = re.sub(r"(?m)^def main.*\n", r"\g<0>    tally = Tally(3)\n    turns = [0]\n", text)
    bound = r"\g<0>\1    turns.append(1)\n\1    assert len(turns) < 60\n"
    text = re.sub(r"(?m)^( +)(for|while) .*:\n", bound, text)
    head, _, last = text.rpartition("    return ")
    return f"{head}    print(a, b, flag, s, xs, len(ts), tally.count, len(turns))\n    return {last}"


def test_random_programs(tmp_path, capfd):
    verdicts = Counter()
    for seed in range(PROGRAMS):
        path = tmp_path / f"program_{seed}.py"
        path.write_text(runnable(program(Random(seed))), encoding="utf-8")
        verdicts[compare(import_file(path).main, tmp_path / str(seed), capfd)] += 1
    print(dict(verdicts))
    assert [verdict for verdict in verdicts if "differs" in verdict] == []
    assert verdicts["equal"] >= 0.5 * PROGRAMS
