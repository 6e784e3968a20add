"""A few seeded inputs for each parser, near its valid ones. `python -m tests.fuzz` searches further."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
@given(data=st.data())
def test_damaged_input_gives_a_result_or_a_message(name, data):
    target = TARGETS[name]
    content = bytearray(data.draw(st.sampled_from(target.seeds)))
    pieces = st.sampled_from(target.words).map(str.encode) | st.binary(max_size=4)
    for start, size, piece in data.draw(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), pieces))):
        at = int(start * len(content))
        content[at : at + size] = piece
    target.run(bytes(content))
