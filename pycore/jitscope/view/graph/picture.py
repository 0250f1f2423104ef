"""A function as the page draws it: a tree of groups, each handed over as JSON when it is opened."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import Error
from jitscope.view.graph.attention import attention_edges
from jitscope.view.graph.boxes import Box, error_box, group_json
from jitscope.view.graph.builder import exact_boxes, simplified_boxes
from jitscope.view.graph.folding import cut
from jitscope.view.graph.opening import first_screen
from jitscope.view.graph.quieting import fold

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Node
    from jitscope.model.modules import ModuleInfo
    from jitscope.partial_eval.evaluation import Evaluation
    from jitscope.view.graph.terms import Term
    from jitscope.view.protocol.graph import GraphDocument, Group

GRAPH_VERSION: Final = 1
MOST_BOXES: Final = 200_000
"""Functions that each call the next twice unfold into more boxes than any memory holds."""
_BOXES_IN_A_STEP: Final = 300
_MOST_PREPARED: Final = 20_000
_LONGEST_KEY: Final = 60
_MOST_UNFOLDED: Final = 12
"""A picture of so few operators shows each of them."""
# "/" joins keys, "~" numbers equal ones and marks folds, and the page keeps "#" for boxes of its own.
_RESERVED: Final = str.maketrans(dict.fromkeys("/~#", "_"))


class Picture:
    def __init__(self, root: Box, title: str, result: Term | None = None, *, has_folds: bool = False) -> None:
        root.makes = ()  # Its results are boxes of their own.
        self.title = title
        self.result = result
        self.root = root
        self._has_folds = has_folds
        self._boxes: dict[str, Box] = {"": root}
        self._unprepared = self.walk()

    @classmethod
    def simplified(cls, evaluation: Evaluation, title: str) -> Picture:
        root, result = simplified_boxes(evaluation)
        return cls(root, title, result, has_folds=True)

    @classmethod
    def exact(cls, function: Function, module: ModuleInfo | None, title: str) -> Picture:
        """`module` is the function's `self`, through which its weights are found."""
        try:
            return cls(exact_boxes(function, module), title)
        except Error as error:
            return cls.failed(title, error)

    @classmethod
    def failed(cls, title: str, error: Error) -> Picture:
        return cls(Box("call").enclose([error_box(f"{title} does not compile", str(error))]), title)

    def document(self, *, whole: bool = False) -> GraphDocument:
        """The groups of the first screen, or all of them."""
        opened = first_screen(self.root, self.children)
        groups = [box for box in self.walk() if box.children is not None] if whole else opened
        return {
            "version": GRAPH_VERSION,
            "title": self.title,
            "groups": [self._json(group) for group in [self.root, *groups]],
            "open": [group.id for group in opened],
        }

    def groups(self, ids: Iterable[str]) -> list[Group]:
        """Ids that name no group are left out: a link may be older than the file."""
        found = [self.find(id_) for id_ in ids]
        return [self._json(box) for box in found if box is not None and box.children is not None]

    def find(self, id_: str) -> Box | None:
        end = 0
        while id_ not in self._boxes:
            around = self._boxes.get(id_[:end]) if end >= 0 else None
            if around is None:
                return None
            self.children(around)
            end = id_.find("/", end + 1)
        return self._boxes[id_]

    def around(self, box: Box) -> Box:
        return self._boxes[box.parent_id]

    def walk(self) -> Iterator[Box]:
        """Every box in running order, each before those inside it."""
        pending = self.children(self.root)[::-1]
        while pending:
            box = pending.pop()
            yield box
            if box.children is not None:
                pending += reversed(self.children(box))

    def add_memory(self, live: Mapping[Node, int]) -> None:
        """`live` has the bytes of activations at each node. A group formed later takes its boxes' most."""
        boxes = [self.root]
        for box in boxes:
            boxes += box.children or ()
        for box in reversed(boxes):
            box.memory = max([live.get(box.node, 0) if box.node else 0, *[each.memory for each in box.children or ()]])

    def prepare_more(self) -> bool:
        """Does a short step of the work that a search would otherwise wait for. False once no more is worth doing."""
        return len(list(islice(self._unprepared, _BOXES_IN_A_STEP))) > 0 and len(self._boxes) < _MOST_PREPARED

    def _json(self, group: Box) -> Group:
        self.children(group)
        return group_json(group)

    def children(self, group: Box) -> list[Box]:
        """The boxes in a group, ready to be shown."""
        if group.children is not None and not group.is_prepared:
            if len(self._boxes) > MOST_BOXES:
                group.children = [error_box("Not drawn", f"The picture has reached its limit of {MOST_BOXES:,} boxes.")]
                group.aliases = {}
            elif group.unfold is not None:
                group.unfold(group)
            if group.role != "fold":
                group.children = cut(group, group.children)
                _name(group.children)
                if self._has_folds:
                    group.edge_names = attention_edges(group.children)
                    group.children = fold(group, group.children, is_small=self.root.holds <= _MOST_UNFOLDED)
            self._prepare(group, group.children)
            group.is_prepared = True
        return group.children or []

    def _prepare(self, group: Box, children: list[Box]) -> None:
        needed = {signal for child in children for signal in child.reads}.union(group.results())
        prefix = f"{group.id}/" if group.id else ""
        for child in children:
            child.id = prefix + child.name
            if child.role == "fold":
                child.edge_names = group.edge_names
            child.makes = [signal for signal in child.makes if signal in needed]
            if child.describe is not None:
                child.describe(child)
            self._boxes[child.id] = child


def _name(boxes: list[Box]) -> None:
    counts: dict[str, int] = {}
    for box in boxes:
        key = box.key[:_LONGEST_KEY].translate(_RESERVED)
        count = counts[key] = counts.get(key, 0) + 1
        box.name = key if count == 1 else f"{key}~{count}"
