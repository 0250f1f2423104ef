"""Whatever is done to an archive, a pickle, saved code or source, only `jitscope.Error` comes out."""

from contextlib import suppress
from functools import cache

import jitscope
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jitscope.formats.guard import expecting_damage
from targets import TARGETS

WORDS = [b"", b"\xff\xff\xff\xff", b"\0", b"(", b")", b"\n", b"-1", b"null", b"None", b"[]", b'"', b" not ", b"9" * 30]
PLACE = st.integers(0, 1 << 16)
EDITS = st.lists(
    st.tuples(PLACE, st.integers(0, 12), st.sampled_from(["over", "replace", "copy"]), PLACE, st.binary(max_size=2)),
    min_size=1,
    max_size=4,
)


@cache
def seeds(name):
    return TARGETS[name].seeds()


def mutated(data, edits):
    for place, length, how, other, noise in edits:
        # Spread out, because hypothesis favours small numbers.
        start, source = (place * 7919) % (len(data) + 1), (other * 7919) % (len(data) + 1)
        new = data[source : source + length] if how == "copy" else noise or WORDS[other % len(WORDS)]
        data = data[:start] + new + data[start + (length if how == "replace" else len(new)) :]
    return data


@pytest.mark.parametrize("name", TARGETS)
def test_the_first_seed_is_accepted(name):
    """Or the mutations below would all be refused at once, and test nothing."""
    TARGETS[name].run(seeds(name)[0])


@pytest.mark.parametrize("name", TARGETS)
@settings(derandomize=True, database=None, deadline=None, max_examples=80, suppress_health_check=list(HealthCheck))
@given(choice=PLACE, edits=EDITS)
def test_only_our_error_escapes(name, choice, edits):
    with suppress(jitscope.Error), expecting_damage():
        TARGETS[name].run(mutated(seeds(name)[choice % len(seeds(name))], edits))
