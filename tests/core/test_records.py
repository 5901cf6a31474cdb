"""A record behaves as the NamedTuple that type checkers take it for."""

import copy
import inspect
import pickle
from typing import NamedTuple

import pytest

from acl.core.records import Record


class Box(Record):
    width: int
    count: int = 2
    label: str = "box"

    @property
    def total(self):
        return self.width * self.count


class Other(Record):
    label: str
    width: int
    count: int


class Oracle(NamedTuple):
    width: int
    count: int = 2
    label: str = "box"


@pytest.mark.parametrize(
    "use",
    [
        lambda kind: tuple(kind(1)),
        lambda kind: tuple(kind(label="a", width=3)),
        lambda kind: (kind(5, 6).width, kind(5, 6).count, kind(5, 6).label),
        lambda kind: kind(1)._replace(label="b")._asdict(),
        lambda kind: (kind._fields, kind.__match_args__, hash(kind._make([1, 2, "c"]))),
        lambda kind: repr(kind(1)).removeprefix(kind.__name__),
        lambda kind: [(p.name, p.default) for p in inspect.signature(kind).parameters.values()],
    ],
)
def test_it_gives_what_a_named_tuple_does(use):
    assert use(Box) == use(Oracle)


def test_records_of_one_length_keep_their_own_fields():
    assert (Other(count=3, width=2, label="a"), Box(count=3, width=2, label="a")) == (
        ("a", 2, 3),
        (2, 3, "a"),
    )


def test_copies_keep_the_class():
    for box in pickle.loads(pickle.dumps(Box(3))), copy.copy(Box(3)), Box(1)._replace(width=3):
        assert (type(box), box.total) == (Box, 6)


def test_mistakes_are_refused():
    for mistake in Box, lambda: Box(1, depth=2), lambda: Box(1)._replace(depth=2), lambda: Box._make("abcd"):
        with pytest.raises(TypeError):
            mistake()
    for name in "width", "depth":
        with pytest.raises(AttributeError):
            setattr(Box(1), name, 2)
    with pytest.raises(TypeError, match="must come last"):

        class Wrong(Record):
            first: int = 0
            second: int
