import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeling.errors import InputError
from webapp.web.shapes import Batch, Checker

SHAPE = {
    "name": str,
    "tags?": [str],
    "size?": range(1, 11),
    "note?": str | None,
    "kind?": ("a", "b"),
    "votes?": Batch({"claim": str}, 2),
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)


@pytest.mark.parametrize(
    ("sent", "message"),
    [
        ({"name": None}, "“name” must be text."),
        ({"tags": ["x", 1]}, "“tags[1]” must be text."),
        ({"size": 11}, "“size” must be a whole number from 1 to 10."),
        ({"size": 2.0}, "“size” must be a whole number from 1 to 10."),
        ({"size": True}, "“size” must be a whole number from 1 to 10."),
        ({"note": 1}, "“note” must be text or null."),
        ({"kind": "c"}, "“kind” must be one of: a, b."),
        ({"votes": [1, 2, 3]}, "“votes” must be a list of at most 2."),
    ],
)
def test_a_request_of_the_wrong_shape_is_refused_by_name(sent, message):
    with pytest.raises(InputError) as refusal:
        Checker(SHAPE).checked({"name": "x"} | sent)
    assert str(refusal.value) == message


def test_unknown_keys_and_needless_nulls_are_dropped_and_a_batch_keeps_its_bad_entries():
    sent = {"name": "x", "other": 1, "size": None, "note": None, "votes": [1]}
    assert Checker(SHAPE).checked(sent) == {"name": "x", "note": None, "votes": [1]}


@given(st.dictionaries(st.sampled_from([key.rstrip("?") for key in SHAPE]), JSON))
def test_any_json_is_refused_or_has_the_declared_types(sent):
    try:
        checked = Checker(SHAPE).checked(sent)
    except InputError as refusal:
        assert str(refusal).startswith("“")
    else:
        assert isinstance(checked["name"], str) and checked.get("size", 1) in range(1, 11)
