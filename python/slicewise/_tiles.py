"""Running a large input in pieces, with the results of one whole run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core
from ._models import _source
from ._options import to_integer, to_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._models import Source
    from ._options import Overrides

    WholeShapes = Iterable[int] | Mapping[str, Iterable[int]]

_BAR_WIDTH = 30


class Tile(NamedTuple):
    """`y[target] = run(x[source])[keep]`. Where a model has several inputs or outputs, each has a key by its name."""

    source: Any
    keep: Any
    target: Any


class Tiling(tuple[Tile, ...]):
    """The tiles, in row-major order, and the shape of each whole output."""

    output_shapes: dict[str, tuple[int, ...]]
    _plan: _core.Tiling

    def __repr__(self) -> str:
        return self._plan.summary().rstrip()

    def json(self) -> str:
        return self._plan.json()


def _bare_or_by_name(tensors: Sequence[_core.Whole], items: Sequence[Any]) -> Any:
    if len(items) == 1:
        return items[0]
    return {tensor.name: item for tensor, item in zip(tensors, items, strict=True)}


def _plan(model: Any, shape: WholeShapes, max_size: int, options: _core.Options) -> _core.Tiling:
    named = shape if isinstance(shape, Mapping) else {"": shape}
    shapes = {name: [to_integer(size) for size in sizes] for name, sizes in named.items()}
    return _core.tiles(_core.analyze(model, options), shapes, to_integer(max_size))


def tiles(model: Source, shape: WholeShapes, max_size: int, **overrides: Unpack[Overrides]) -> Tiling:
    """A plan to run an input of this shape in pieces of at most `max_size` along each free axis.

    For several inputs, `shape` maps their names to shapes. Raises ModelError, naming the node, if pieces cannot give
    the results of one whole run.
    """
    plan = _plan(_source(model), shape, max_size, to_options(tiles, overrides))
    inputs, outputs = plan.inputs, plan.outputs
    tiling = Tiling(
        Tile(
            _bare_or_by_name(inputs, tile.source()),
            _bare_or_by_name(outputs, tile.keep()),
            _bare_or_by_name(outputs, tile.target()),
        )
        for tile in plan.tiles
    )
    tiling.output_shapes = {output.name: tuple(output.shape) for output in outputs}
    tiling._plan = plan
    return tiling


def _open_session(model: Any) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise ImportError("run_tiled needs onnxruntime: pip install onnxruntime") from error
    source = model if isinstance(model, bytes) else os.fspath(model)
    return onnxruntime.InferenceSession(source, providers=["CPUExecutionProvider"])


def _bar(done: int, total: int) -> str:
    return f"[{'#' * (_BAR_WIDTH * done // total):<{_BAR_WIDTH}}] {done} of {total} tiles"


def run_tiled(
    model: Source,
    inputs: Any,
    max_size: int,
    *,
    session: Any = None,
    progress: bool = True,
    **overrides: Unpack[Overrides],
) -> Any:
    """The model's output for an array, or for a mapping of names to arrays, computed by onnxruntime tile by tile.

    Several outputs come as a dict. `session` is an InferenceSession of the same model, to use in place of the CPU's.
    """
    import numpy as np

    from ._copy import assign, copy
    from .verify._progress import Progress

    source = _source(model)
    named = inputs if isinstance(inputs, Mapping) else {"": inputs}
    arrays = {name: np.asarray(array) for name, array in named.items()}
    shapes = {name: array.shape for name, array in arrays.items()}
    plan = _plan(source, shapes, max_size, to_options(run_tiled, overrides))
    wholes = {each.name: arrays.get(each.name, arrays.get("")) for each in plan.inputs}
    if missing := [name for name, array in wholes.items() if array is None]:
        raise _core.InputError(f"no array is given for {', '.join(map(repr, missing))}")
    session = session or _open_session(source)
    outputs, pieces = plan.outputs, plan.tiles
    results: list[Any] = []
    with closing(Progress(progress)) as status:
        for done, tile in enumerate(pieces):
            status.show(_bar(done, len(pieces)))
            keys = dict(zip(wholes, tile.source(), strict=True))
            feeds = {name: copy(array, keys[name]) for name, array in wholes.items() if array is not None}
            parts = session.run([output.name for output in outputs], feeds)
            if not results:
                results = [np.empty(output.shape, part.dtype) for output, part in zip(outputs, parts, strict=True)]
            for result, part, keep, target in zip(results, parts, tile.keep(), tile.target(), strict=True):
                assign(result, target, part[keep])
    return _bare_or_by_name(outputs, results)
