"""Every test here runs the verifier after every pass."""

import pytest
from jitscope.ir.verifier import verify
from jitscope.passes import pipeline


@pytest.fixture(autouse=True, scope="module")
def verified_passes():
    def check(step, graph):
        verify(graph)

    pipeline.observers.append(check)
    yield
    pipeline.observers.remove(check)
