"""Runs two models in onnxruntime at several sizes, and compares their outputs.

python -m slicewise.verify ORIGINAL SIMPLIFIED
"""

from __future__ import annotations

import math
import sys
import types
from contextlib import closing
from importlib.util import find_spec
from typing import TYPE_CHECKING

from .._core import Error, InputError
from .._models import _source
from .._options import to_options, to_texts
from ._progress import Progress
from ._result import Verification
from ._runner import LEVELS

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .._models import Source
    from .._options import Overrides, Texts
    from ._samples import Samples

__all__ = ["Verification", "verify"]


def verify(
    a: Source,
    b: Source,
    *,
    inputs: Samples | None = None,
    tolerance: float | None = None,
    optimization: Texts = ("none", "all"),
    by_item: bool = False,
    progress: bool = True,
    **overrides: Unpack[Overrides],
) -> Verification:
    """Whether `b` can stand in for `a`, at sizes that meet the requirements of `a`, edges included.

    `inputs` are real values for some or all inputs: a mapping, a .npz file, or a list of either. `tolerance` is the
    error allowed in an element, relative to its scale. `optimization` names levels of onnxruntime's optimiser.
    With `by_item`, `b` has a free batch, and each of its items is compared with what `a` gives for that item.
    """
    options = to_options(verify, overrides)
    levels = list(dict.fromkeys(to_texts(optimization)))
    if not levels or not set(levels) <= set(LEVELS):
        raise InputError(f"optimization is one or more of {', '.join(LEVELS)}, not {optimization!r}")
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise InputError(f"the tolerance is a number from 0 up, not {tolerance}")
    if find_spec("onnx") is None or find_spec("onnxruntime") is None:
        raise Error("verify needs onnx and onnxruntime: pip install 'slicewise[verify]'")

    from ._compare import compare_models

    with closing(Progress(progress)) as status:
        return compare_models(_source(a), _source(b), options, inputs, tolerance, levels, by_item, status)


class _Callable(types.ModuleType):
    """`slicewise.verify` is both this module and the function."""

    __call__ = staticmethod(verify)


sys.modules[__name__].__class__ = _Callable
