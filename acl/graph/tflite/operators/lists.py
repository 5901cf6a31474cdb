"""TensorFlow's lists, in which a loop collects its rows.

The converter sets item i by joining `list[:i]`, the item and `list[i + 1:]`. Those sizes change from trip to
trip, so the loop could not be one plan.
"""

from acl.core.dtypes import S64
from acl.graph.tflite.translation import Site


def _is_all(site: Site, position: int, value: int) -> bool:
    return (array := site.constant(position)) is not None and bool((array == value).all())


def _leading(site: Site, position: int, others: int) -> Site | None:
    """What makes a vector's first entry of a number, if all its other entries are `others`."""
    joining = site.producer(position, "CONCATENATION")
    if joining is None or len(joining.inputs) != 2 or not _is_all(joining, 1, others):
        return None
    return joining.producer(0, "RESHAPE", "EXPAND_DIMS") if joining.tensor(0).signature == (1,) else None


def with_item(site: Site) -> str | None:
    """The result of a concatenation along the first axis, if it sets an item."""
    if len(site.inputs) != 3 or site.tensor(1).signature[:1] != (1,):
        return None
    head, tail = site.producer(0, "SLICE"), site.producer(2, "SLICE")
    if not (
        head and tail and head.index(0) == tail.index(0) and _is_all(head, 1, 0) and _is_all(tail, 2, -1)
    ):
        return None
    end, start = _leading(head, 2, -1), _leading(tail, 1, 0)
    step = start and start.producer(0, "ADD")
    if not (end and step and step.index(0) == end.index(0) and _is_all(step, 1, 1)):
        return None
    if step.entry.options.get("fused_activation_function"):
        return None
    place = site.emit("Reshape", site.emit("Cast", end.raw(0), to=S64), [1, 1])
    return site.emit("ScatterND", head.raw(0), place, site.raw(1))
