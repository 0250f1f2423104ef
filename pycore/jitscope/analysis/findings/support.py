"""`unsupported` and `custom-operator`: what today's PyTorch lacks, and what a deployment must bring to it.

PyTorch compiles all of an archive's code as it loads it, so code that never runs counts too.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Final

from jitscope.analysis.findings.finding import Finding, Place, place_of
from jitscope.analysis.findings.runs import argument, known
from jitscope.diagnostics import Error, shorten
from jitscope.ir.graph import Graph
from jitscope.ir.types import ClassType, Type
from jitscope.model.modules import module_tree
from jitscope.operators import table

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Node
    from jitscope.model.model import Model
    from jitscope.partial_eval.evaluation import Evaluation

_EXPORT_SCHEMA: Final = 8
_NOT_OPERATORS: Final = ("prim", "sym", "higher_order", "python")
_LIBRARIES: Final = {"torchvision": "torchvision", "image": "torchvision"}
"""The namespaces of the schema table that are not PyTorch's own."""
REMOVED_LATELY: Final = ("aten::cholesky", "aten::qr")
"""The schema table has these as current, since PyTorch 2.13 still does."""
_SUCCESSORS: Final = {
    "aten::cholesky": "torch.linalg.cholesky",
    "aten::qr": "torch.linalg.qr",
    "aten::eig": "torch.linalg.eig",
    "aten::symeig": "torch.linalg.eigh",
    "aten::solve": "torch.linalg.solve",
    "aten::lstsq": "torch.linalg.lstsq",
    "aten::matrix_rank": "torch.linalg.matrix_rank",
    **{f"aten::{name}": f"torch.fft.{name}" for name in ("fft", "ifft", "rfft", "irfft")},
}
_SAVE_AGAIN: Final = "Run it with the PyTorch that saved it, or save it again from its source."


def find_old_format(model: Model) -> list[Finding]:
    if "model.json" in model.format:
        message = "The file has the format of PyTorch 1.0 to 1.2, which current PyTorch does not load."
        return [Finding("unsupported", message, "Save it again from its source, or load and save it with PyTorch 1.4.")]
    schema = re.match(r"torch\.export \(schema (\d+)", model.format)
    if schema and int(schema[1]) < _EXPORT_SCHEMA:
        message = f"The program has schema {schema[1]}, and current PyTorch loads only schema {_EXPORT_SCHEMA}."
        return [Finding("unsupported", message, _SAVE_AGAIN)]
    return []


def find_needs(model: Model, runs: Sequence[Evaluation], skipped: list[str]) -> list[Finding]:
    reached: dict[Node, list[Node]] = {}
    for node in [node for run in runs for node in run.graph.walk()]:
        if node.template is not None:
            reached.setdefault(node.template, []).append(node)
    removed: dict[str, list[Place]] = {}
    custom: dict[str, dict[str, list[Place]]] = {}
    findings: dict[tuple[str, str], list[Place]] = {}

    def note_class(type_: Type, places: list[Place]) -> None:
        for name in _native_names(type_):
            namespace = name.partition(".")[0]
            if namespace == "xnnpack":
                removed.setdefault("XNNPACK", []).extend(places)
            elif not table.is_known_class(f"{table.NATIVE_PREFIX}{namespace}.") and namespace != "profiler":
                custom.setdefault(namespace, {}).setdefault(f"the class {name}", []).extend(places)

    for function, graph in _graphs(model, runs, skipped):
        for value in graph.inputs:
            note_class(value.type, [Place(span=function.span)])
        for node in graph.walk():
            namespace, evaluated = node.kind.partition("::")[0], reached.get(node, [])
            if namespace in _NOT_OPERATORS and node.kind != "prim::CreateObject":
                continue
            places = [place_of(each) for each in evaluated] or [Place(span=node.span and function.own_span(node.span))]
            if node.kind == "prim::CreateObject":
                note_class(node.outputs[0].type, places)
            elif namespace == "prepacked":
                removed.setdefault("XNNPACK", []).extend(places)
            elif node.kind in REMOVED_LATELY or (table.old_overloads(node.kind) and not table.overloads(node.kind)):
                removed.setdefault(node.kind, []).extend(places)
            elif namespace in _LIBRARIES or (node.is_unknown and not table.overloads(node.kind)):
                custom.setdefault(_LIBRARIES.get(namespace, namespace), {}).setdefault(node.kind, []).extend(places)
            elif refusal := _refusal(evaluated or [node]):
                findings.setdefault(refusal, []).extend(places)
    tree = module_tree(model) if model.root is not None else None
    for module in tree.walk() if tree else ():
        for type_ in module.instance.type.members.attributes.values() if module.instance else ():
            note_class(type_, [Place(module.path)])

    for name, places in removed.items():
        advice = f"Use {_SUCCESSORS[name]}, and save the model again." if name in _SUCCESSORS else _SAVE_AGAIN
        findings[f"The model needs {name}, which current PyTorch lacks, so it does not load.", advice] = places
    return [
        *[Finding("unsupported", message, advice, places) for (message, advice), places in findings.items()],
        *[_library_finding(library, needs) for library, needs in custom.items()],
    ]


def _graphs(model: Model, runs: Sequence[Evaluation], skipped: list[str]) -> Iterator[tuple[Function, Graph]]:
    seen: set[Graph] = set()
    # A method read from an nn.Module's source has a graph only for the inputs that its caller gives it.
    compiled = [function for function in model.functions.values() if not function.is_dynamically_typed]
    for function in [*compiled, *[run.function for run in runs]]:
        try:
            graphs = [function.shared_graph]
        except Error as error:
            skipped.append(f"{function.qualified_name} does not compile: {str(error).splitlines()[0]}")
            continue
        for graph in graphs:
            if graph not in seen:
                seen.add(graph)
                graphs += [
                    inner for node in graph.walk() if isinstance(inner := node.attributes.get("Subgraph"), Graph)
                ]
                yield function, graph


def _native_names(type_: Type) -> list[str]:
    if isinstance(type_, ClassType):
        return [type_.name.removeprefix(table.NATIVE_PREFIX)] if type_.is_native else []
    return [name for inner in type_.args for name in _native_names(inner)] if "classes." in type_.text else []


def _refusal(nodes: list[Node]) -> tuple[str, str] | None:
    """The message and advice for a call that still loads, but no longer runs."""
    for node in nodes:
        signal = node.inputs[0].dtype if node.inputs else None
        if node.kind == "aten::stft" and known(argument(node, "return_complex")) is None:
            if not (signal or "").startswith("complex"):
                return (
                    "stft is called without return_complex, which current PyTorch refuses for a real signal.",
                    "Pass return_complex=True, then use torch.view_as_real, and save the model again.",
                )
        elif node.kind == "aten::istft" and signal and not signal.startswith("complex"):
            return (
                "istft is given a real tensor, and current PyTorch takes only a complex one.",
                "Apply torch.view_as_complex first, and save the model again.",
            )
    return None


def _library_finding(library: str, needs: dict[str, list[Place]]) -> Finding:
    listed, places = shorten(", ".join(needs), 300), [place for places in needs.values() for place in places]
    if library == "aten":
        message = f"The model uses {listed}, which no PyTorch that jitscope knows has."
        return Finding("unsupported", message, "Run it with the PyTorch that saved it.", places)
    advice = (
        "Import torchvision before loading the model, or in C++ link libtorchvision."
        if library == "torchvision"
        else "Load the library that defines them before the model, by importing it or with torch.ops.load_library."
    )
    return Finding("custom-operator", f"A deployment must bring {listed}.", advice, places)
