"""Partial evaluation for tests: every graph that it gives is verified."""

from jitscope.ir.verifier import verify
from jitscope.partial_eval import evaluate as entry


def evaluate(model, function=None, inputs=None):
    evaluation = entry.evaluate(model, function, inputs)
    verify(evaluation.graph)
    return evaluation


def nodes_of(evaluation, kind):
    return [node for node in evaluation.graph.walk() if node.kind == kind]
