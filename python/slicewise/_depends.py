"""What `facts.depends` returns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from . import _core
from ._options import to_integer

Key = tuple[slice, ...]


class Dependence(Mapping[str, Key]):
    """The key of the part that is read, for each input whose elements are read. A bound is an int or a Dim."""

    def __init__(self, analysis: _core.Analysis, tensor: str) -> None:
        self._found = _core.depends(analysis, tensor)
        parts = self._found.inputs
        self._keys = {part.name: tuple(axis.range() for axis in part.axes) for part in parts}
        #: By input and axis.
        self.receptive_fields = {part.name: {field.axis: field for field in part.fields} for part in parts}
        #: By input and axis, the node that reads all of that axis.
        self.widened_by = {
            part.name: {index: axis.widened_by for index, axis in enumerate(part.axes) if axis.widened_by}
            for part in parts
        }

    def __getitem__(self, name: str) -> Key:
        return self._keys[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return self._found.summary().rstrip()

    def at(self, sizes: Mapping[str, int] | None = None, **named: int) -> dict[str, Key]:
        """The keys as numbers, at these values of their symbols."""
        given = {name: to_integer(size) for name, size in {**(sizes or {}), **named}.items()}

        def number(bound: _core.Dim | int | None) -> int | None:
            return bound.evaluate(given) if isinstance(bound, _core.Dim) else bound

        return {name: tuple(slice(number(s.start), number(s.stop)) for s in key) for name, key in self.items()}

    def json(self) -> str:
        return self._found.json()
