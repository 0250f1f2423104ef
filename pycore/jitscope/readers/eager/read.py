"""The ways in: source with or without a checkpoint, and a pickled module with or without source."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.diagnostics import Error, Source
from jitscope.readers.checkpoint import Checkpoint
from jitscope.readers.eager import weights as joining
from jitscope.readers.eager.model import EagerModel
from jitscope.readers.eager.pickled import NeedsSourceError, Rebuilder
from jitscope.readers.eager.program import ChooseBuildError, Program, default_build
from jitscope.readers.eager.running import interpreting
from jitscope.readers.eager.tree import Tree
from jitscope.readers.open import pickled_module

if TYPE_CHECKING:
    from jitscope.formats.pickle.objects import PickledObject
    from jitscope.formats.tensors.tensor import Tensor
    from jitscope.model.model import Model
    from jitscope.readers.choices import Offer
    from jitscope.readers.eager.python.machine import Machine
    from jitscope.readers.tree import Entry


def read_program(program: Program, build: str | None, weights: Model | None, offer: Offer) -> EagerModel:
    pickled = pickled_module(weights) if weights else None
    if pickled is not None and not build:
        model = EagerModel("pickled nn.Module with its source", program.vm, _rebuilt(program, pickled))
    else:
        try:
            offer.build = build or default_build(program.candidates)
        except ChooseBuildError as error:
            offer.question = error.problem if error.candidates else ""
            raise
        program.vm.weights = weights.state_dict() if weights else None
        tree = Tree(program.build(offer.build))
        warnings: list[str] = []
        if weights is not None:
            offer.weights = joining.join(tree.state, weights.state_dict(), program.vm.weights_taken, warnings)
        model = EagerModel("nn.Module source" + (f" with {weights.format}" if weights else ""), program.vm, tree)
        model.warnings += warnings
    if model.entry is None:
        raise Error(f"{offer.build or 'the pickled module'} has no forward method")
    if weights is not None:
        model.warnings += weights.warnings
        model.find_risks = weights.find_risks
    return model


def _rebuilt(program: Program, pickled: PickledObject) -> Tree:
    with interpreting(program.vm):
        return Tree(Rebuilder(program).rebuild(pickled))


class PickledModel(EagerModel):
    """It keeps all that the checkpoint offers, and adds the graph."""

    def __init__(self, checkpoint: Checkpoint, vm: Machine, tree: Tree) -> None:
        super().__init__(checkpoint.format, vm, tree)
        self.warnings[:0] = checkpoint.warnings
        self.find_risks = checkpoint.find_risks
        self._checkpoint = checkpoint

    @property
    def tree(self) -> Entry:
        return self._checkpoint.tree

    def state_dict(self) -> dict[str, Tensor]:
        return self._checkpoint.state_dict()


def with_graph(checkpoint: Model) -> Model:
    """A pickled module is drawn if all its classes are known. Otherwise the checkpoint says what it lacks."""
    pickled, program = pickled_module(checkpoint), Program(Source("", ""))
    assert pickled is not None
    assert isinstance(checkpoint, Checkpoint)
    try:
        model = PickledModel(checkpoint, program.vm, _rebuilt(program, pickled))
    except NeedsSourceError as error:
        checkpoint.lacking_classes = error.names
    except Error as error:
        checkpoint.warnings.append(f"the pickled module cannot be drawn: {error}")
    else:
        return model if model.entry else checkpoint
    return checkpoint
