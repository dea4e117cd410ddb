"""Which sizes a model accepts, and which of them to try."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

from .._core import Dim
from .._facts import Facts
from ._result import Sizes

Shapes = Mapping[str, Sequence[int]]

# Far enough to meet a table's length, near enough to run.
_LARGEST_EDGE = 4096
# A cache may give each layer its own symbols; the first few stand for the rest.
_EDGE_SYMBOLS = 8
# Where to look for a size that only the first model accepts: every small one, then just past each power of two.
_PROBES = (*range(10), *(2**power + 1 for power in range(4, 31)), 2**31 - 1)
# Beyond these, a run may take minutes or all memory.
_LARGEST_DIM = 2**13 + 1
_LARGEST_VECTOR = 2**24


class Interface:
    """The input shapes of a model, and the conditions on their symbols."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.dtypes = facts.dtypes
        self.required = [name for name, each in facts.inputs.items() if not each.has_default]
        self.optional = [name for name, each in facts.inputs.items() if each.has_default]
        shapes = {name: facts[name].shape for name in self.required if not facts[name].is_container}
        self.unranked = [name for name, shape in shapes.items() if shape is None]
        self.dims = {name: [Dim(dim) for dim in shape] for name, shape in shapes.items() if shape is not None}
        self.symbols = list(dict.fromkeys(name for dims in self.dims.values() for dim in dims for name in dim.symbols))
        self.assumptions = facts.assumptions
        self.requirements = [str(each) for each in facts.requirements]

    def shapes_at(self, sizes: Sizes) -> Shapes:
        return {name: [dim.evaluate(sizes) for dim in dims] for name, dims in self.dims.items()}

    def _axes(self, shapes: Shapes) -> Iterator[tuple[str, int, Dim, int]]:
        for name, dims in self.dims.items():
            if name in shapes and len(shapes[name]) == len(dims):
                for axis, dim in enumerate(dims):
                    yield name, axis, dim, shapes[name][axis]

    def sizes_of(self, shapes: Shapes) -> Sizes:
        return {str(dim): size for _, _, dim, size in self._axes(shapes) if dim.symbols == [str(dim)]}

    def undeclared(self, shapes: Shapes) -> str | None:
        """The declared dim or the assumption that these shapes break. onnxruntime enforces only fixed dims."""
        sizes = self.sizes_of(shapes)
        for name, axis, dim, size in self._axes(shapes):
            if set(dim.symbols) <= set(sizes) and dim.evaluate(sizes) != size:
                return f"declares axis {axis} of {name!r} as {dim}"
        return next((f"assumes {each}" for each in self.assumptions if Dim(each).substitute(sizes) == 0), None)

    def refusal(self, shapes: Shapes) -> str | None:
        sizes = self.sizes_of(shapes)
        broken = (f"requires {each}" for each in self.requirements if Dim(each).substitute(sizes) == 0)
        return self.undeclared(shapes) or next(broken, None)

    def nearest(self, sizes: Sizes, pinned: Sizes) -> Sizes | None:
        found = self.facts.nearest_sizes({**sizes, **pinned})
        return next((each for each in found if pinned.items() <= each.items()), None)

    def usual(self, pinned: Sizes) -> Sizes:
        """Small sizes that differ from each other, so that a mix-up of axes shows."""
        start = {name: 2 + 3 * i % 11 for i, name in enumerate(self.symbols)}
        return self.nearest(start, pinned) or {**start, **pinned}

    def element_count(self, sizes: Sizes) -> int:
        return sum(math.prod(shape) for shape in self.shapes_at(sizes).values())

    def can_afford(self, sizes: Sizes) -> bool:
        return max(sizes.values(), default=0) <= _LARGEST_DIM and self.element_count(sizes) <= _LARGEST_VECTOR


def usual_and_edges(model: Interface, pinned: Sizes) -> list[Sizes]:
    """Small sizes, larger ones, and each symbol at both of its edges."""
    usual = model.usual(pinned)
    free = [name for name in model.symbols if name not in pinned]
    starts = [
        dict.fromkeys(model.symbols, 1),
        {name: 17 - 5 * i % 13 + size for i, (name, size) in enumerate(usual.items())},
    ]
    for name in free[:_EDGE_SYMBOLS]:
        starts += [{**usual, name: edge} for edge in (0, 1, usual.get(name, 1) + 1, _LARGEST_EDGE)]
    points = [usual]
    for start in starts:
        point = model.nearest(start, pinned)
        if point is not None and point not in points and all(point.get(name, 0) < _LARGEST_EDGE for name in free):
            points.append(point)
    return points


def refused_by_second(first: Interface, second: Interface, pinned: Sizes) -> dict[str, Sizes]:
    """For each limit that only the second model has, small sizes that break it."""
    conditions = {*first.assumptions, *first.requirements}
    if first.dims == second.dims and conditions.issuperset([*second.assumptions, *second.requirements]):
        return {}
    usual = first.usual(pinned)
    found: dict[str, Sizes] = {}
    for size in _PROBES:
        starts = [{**usual, name: size} for name in first.symbols if name not in pinned]
        for start in starts:
            # The search for nearest sizes costs far more than this test.
            if second.refusal(first.shapes_at(start)) in (None, *found):
                continue
            point = first.nearest(start, pinned)
            if point is not None and (why := second.refusal(first.shapes_at(point))):
                found.setdefault(why, point)
    return found
