"""Leads from a box to its lines in the user's Python, the saved code and the IR, and from a line back to boxes."""

from __future__ import annotations

import re
from itertools import islice
from typing import TYPE_CHECKING, Final, NamedTuple
from zlib import crc32

from jitscope.diagnostics import CompileError, Error, Frame, Source, Span, is_pytorch_file
from jitscope.ir.printer import print_graph
from jitscope.partial_eval.evaluation import origin_of

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Call, Graph, Node
    from jitscope.view.graph.boxes import Box
    from jitscope.view.graph.picture import Picture
    from jitscope.view.protocol.session import CallStep, Failure, Language, Place

_LANGUAGES: Final[tuple[Language, ...]] = ("python", "saved", "ir")
_QUOTED_LINE: Final = r'File "([^"\n]*)", line (\d{1,9}), in .*\n +(?!File ")(\S.*)'
_MOST_SEARCHED: Final = 64
# Every module call passes through these, and they say nothing of the model.
_PLUMBING: Final = frozenset(["_call_impl", "_slow_forward", "_wrapped_call_impl", "__call__", "inner", "fn"])


class _Site(NamedTuple):
    """A node of `function`'s shared graph or of its own. None stands for the whole function."""

    function: Function
    node: Node | None
    span: Span | None
    within: Span | None = None
    """A recording has no stack for the call of a module, so this is of an operator that lies `depth` modules in."""
    depth: int = 0

    @property
    def frames(self) -> list[Frame]:
        return _frames(self.within or self.span, self.depth)


class _Listing(NamedTuple):
    source: Source
    lines: dict[Node, int]


def source_key(source: Source) -> str:
    """Files of an archive each hold a copy of the Python they came from, so the text decides, not the object."""
    return f"{source.name}:{source.first_line}:{crc32(source.text.encode(errors='replace')):x}"


def failure_json(error: Error) -> Failure:
    if not isinstance(error, CompileError) or error.span is None:
        return {"kind": "input", "message": str(error)}
    return {"kind": "compile", "message": str(error), "place": _place(error.span, source_key(error.span.source))}


class Places:
    def __init__(self, function: Function, picture: Picture) -> None:
        self._function = function
        self._picture = picture
        self._listings: dict[Function, _Listing] = {}
        self._keys: dict[Source, str] = {}
        self._frames_shown: dict[tuple[str, int], Frame] = {}
        """By the key and the line of each recorded stack that was handed out."""

    def locate(self, box: Box) -> list[CallStep]:
        """The chain of calls that leads to a box, innermost first."""
        sites = self._sites(box)
        steps = [self._step(site) for site in sites]
        frames = sites[0].frames
        return self._recorded_steps(frames, sites[0].within or sites[0].span, steps[0]) if frames else steps

    def _recorded_steps(self, frames: list[Frame], span: Span | None, first: CallStep) -> list[CallStep]:
        """A trace records a stack in place of the Python text. Its frames do not pair off with saved calls."""
        recorded = span.source.text if span is not None and _is_stack_trace(span) else ""
        code = {(file, int(line)): text for file, line, text in re.findall(_QUOTED_LINE, recorded)}
        blocks = []
        for file, line, function in frames:
            short = re.sub(r".*-packages[\\/]", "", file)
            blocks.append(f"# {short}:{line}, in {function}\n{code.get((file, line), '')}".rstrip())
        source = Source("recorded stack", "\n\n".join(blocks))
        key = source_key(source)
        steps: list[CallStep] = []
        start = 0
        for frame, block in zip(frames, blocks, strict=True):
            place = _place(Span(source, start, start + len(block)), key)
            for number in range(place["range"]["line"], place["range"]["endLine"] + 1):
                self._frames_shown[key, number] = frame
            step: CallStep = {**first, "function": frame.function, "file": frame.file, "line": frame.line}
            steps.append(
                {**step, "python": place, "isLibrary": is_pytorch_file(frame.file), "code": block.partition("\n")[2]}
            )
            start += len(block) + 2
        return steps

    def boxes_at(self, language: Language, key: str, line: int) -> list[str]:
        """The outermost boxes whose chain of calls passes through a line."""
        found: list[str] = []
        known: dict[_Site, bool] = {}
        for box in self._picture.walk():
            if not box.is_in_code or (found and box.id.startswith(f"{found[-1]}/")):
                continue
            for site in self._sites(box):
                if site not in known:
                    known[site] = self._is_at(site, language, key, line)
                if known[site]:
                    found.append(box.id)
                    break
        return found

    def _is_at(self, site: _Site, language: Language, key: str, line: int) -> bool:
        if (key, line) in self._frames_shown:
            return self._frames_shown[key, line] in site.frames
        if language == "ir" and not key.startswith(f"{site.function.qualified_name}.ir:"):
            return False
        span = self._span(site, language)
        if site.node is None or span is None or self._key(span.source) != key:
            return False
        first, last = span.line, span.source.position(span.end)[0]
        return first <= line <= last

    def _sites(self, box: Box) -> list[_Site]:
        if box.role == "fold" and box.children:
            box = self._picture.children(box)[-1]
        while not box.is_in_code and box.id:
            box = self._picture.around(box)
        sites = self._written_sites(box)
        origin = origin_of(sites[0].span) if box.role == "module" else None
        if box.role == "module" and (origin is None or origin.stack):
            within, depth = self._recorded_within(box)
            sites[0] = sites[0]._replace(within=within, depth=depth)
        return sites

    def _recorded_within(self, module: Box) -> tuple[Span | None, int]:
        """The nearest operator in a module that has a recorded stack, and how many calls of modules lead to it."""
        pending = [(module, 1)]
        for group, depth in islice(pending, _MOST_SEARCHED):
            for box in self._picture.children(group):
                if box.children is not None:
                    pending.append((box, depth + (box.role == "module")))
                elif (origin := origin_of(box.span)) is not None and origin.stack:
                    return box.span, depth + (box.path != group.path)
        return None, 0

    def _written_sites(self, box: Box) -> list[_Site]:
        if not box.is_in_code:
            return [_Site(self._function, None, self._function.span)]
        if box.call is not None:
            return _call_sites(box.call, is_shown=True)
        if box.node is not None and box.node.template is not None and box.node.call is not None:
            return [_Site(box.node.call.function, box.node.template, box.node.own_span), *_call_sites(box.node.call)]
        sites: list[_Site] = []
        while box.id:
            if box.node is not None and (not sites or box.callee is not None):
                sites.append(_Site(self._function_around(box), box.node, box.span))
            box = self._picture.around(box)
        return sites

    def _function_around(self, box: Box) -> Function:
        """In the exact picture, the callee of the nearest call around a box."""
        while box.id:
            box = self._picture.around(box)
            if box.callee is not None:
                return box.callee
        return self._function

    def _step(self, site: _Site) -> CallStep:
        function = site.function
        origin = site.span.origin() if site.span is not None else None
        if site.depth:
            origin = None
        elif site.node is None:
            python = self._span(site, "python")
            origin = python.origin() if python is not None else None
        step: CallStep = {
            "function": f"{function.owner.short_name}.{function.name}" if function.owner else function.name,
            "file": origin.file if origin else "",
            "line": origin.line if origin else 0,
            "isLibrary": origin is not None and is_pytorch_file(origin.file),
            "code": origin.span.source.line_at(origin.span.start).strip() if origin and origin.span else "",
        }
        for language in _LANGUAGES:
            if (span := self._span(site, language)) is not None:
                step[language] = _place(span, self._key(span.source))
        return step

    def _span(self, site: _Site, language: Language) -> Span | None:
        if language == "ir":
            return self._ir_span(site)
        span = site.span
        if span is None:
            return None
        is_saved = span.source.find_origin is not None
        if language == "saved":
            return _statement_head(span, site.node) if is_saved and not _is_stack_trace(span) else None
        if site.node is None and is_saved:
            return self._python_of(site.function)
        origin = span.origin()
        return _statement_head(origin.span, site.node) if origin and origin.span and not origin.stack else None

    def _python_of(self, function: Function) -> Span | None:
        """A definition has no debug record of its own, but its nodes have."""
        try:
            spans = [node.span for node in function.graph.walk() if node.span is not None]
        except Error:
            return None
        for span in spans[::-1][:20]:
            origin = span.origin()
            if origin is not None and origin.span is not None and not origin.stack:
                return Span(origin.span.source, 0, 0)
        return None

    def _ir_span(self, site: _Site) -> Span | None:
        try:
            source, lines = self._listing(site.function)
        except Error:
            return None
        line = lines.get(site.node) if site.node is not None else None
        if line is None:
            return Span(source, 0, 0)
        start = source.line_starts[line - 1]
        return Span(source, start, start)

    def _listing(self, function: Function) -> _Listing:
        if function not in self._listings:
            printed = print_graph(function.graph, origins=False)
            lines = printed.lines
            for shared, own in zip(_nodes(function.shared_graph), _nodes(function.graph), strict=False):
                lines[shared] = lines[own]
            self._listings[function] = _Listing(Source(f"{function.qualified_name}.ir", printed.text), lines)
        return self._listings[function]

    def _key(self, source: Source) -> str:
        if source not in self._keys:
            self._keys[source] = source_key(source)
        return self._keys[source]


def _is_stack_trace(span: Span) -> bool:
    """An exported program has no saved code. Each of its spans is the whole of a stack trace."""
    return span.start == 0 and span.end == len(span.source.text) and 'File "' in span.source.line_at(0)


def _frames(span: Span | None, depth: int) -> list[Frame]:
    """The recorded stack out to the model's own method, from the line that calls the module `depth` levels out."""
    origin = span.origin() if span is not None else None
    stack = origin.stack if origin is not None else ()
    if depth:
        # A trace enters each module through `_slow_forward`. An export records little but each `forward`.
        entry = "forward" if span is not None and _is_stack_trace(span) else "_slow_forward"
        entries = [index for index, frame in enumerate(stack) if frame.function == entry]
        stack = stack[entries[depth - 1] + 1 :] if depth <= len(entries) else ()
    frames = []
    for frame in stack:
        if frame.function == "trace_module" and is_pytorch_file(frame.file):
            break
        if not (frame.function in _PLUMBING and is_pytorch_file(frame.file)):
            frames.append(frame)
    return frames


def _call_sites(call: Call, *, is_shown: bool = False) -> list[_Site]:
    """A fork, or a module of an exported program, is no new function, so it is a site only on its own box."""
    sites = []
    while (caller := call.caller) is not None:
        if is_shown or call.function is not caller.function:
            sites.append(_Site(caller.function, call.site, call.span))
        call, is_shown = caller, False
    return sites


def _nodes(graph: Graph) -> list[Node]:
    nodes = list(graph.walk())
    for node in nodes:
        if "Subgraph" in node.attributes:
            nodes += node.attributes["Subgraph"].walk()
    return nodes


def _statement_head(span: Span, node: Node | None) -> Span:
    """A definition, a branch or a loop is marked by its first line: the others belong to what is inside it."""
    if node is not None and not node.blocks:
        return span
    return Span(span.source, span.start, span.start + len(span.text.partition("\n")[0]))


def _place(span: Span, key: str) -> Place:
    source = span.source
    place: Place = {"source": {"key": key, "name": source.name, "firstLine": source.first_line, "text": source.text}}
    if span.end > 0:
        end_line, end_column = source.position(span.end)
        place["range"] = {"line": span.line, "column": span.column, "endLine": end_line, "endColumn": end_column}
    return place
