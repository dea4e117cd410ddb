"""Real inputs, from mappings and .npz files."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import onnx

from .._core import InputError
from ._runner import Feeds

Sample = Mapping[str, Any] | str | os.PathLike[str]
Samples = Sample | Iterable[Sample]


def _read(path: str | os.PathLike[str]) -> Feeds:
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return dict(archive)
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)!r}: {error.strerror}") from error
    except (ValueError, zipfile.BadZipFile) as error:
        advice = "write it with numpy.savez(path, input_name=array)"
        raise InputError(f"{os.fspath(path)!r} is no .npz file of arrays ({error}); {advice}") from error


def _convert(value: Any, declared: onnx.ValueInfoProto) -> Any:
    """NumPy's default types, such as float64, become the input's own."""
    if not declared.type.HasField("tensor_type"):
        return value
    array = np.asarray(value)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type)
    is_text = array.dtype.kind in "USO"
    if is_text == (dtype.kind == "O"):
        converted = (array.astype(str) if is_text else array).astype(dtype)
        if dtype.kind not in "iub" or np.array_equal(converted, array):
            return converted
    raise InputError(f"input {declared.name!r} is {dtype}, which cannot hold the given {array.dtype} values")


def read_samples(samples: Samples | None, graph: onnx.GraphProto) -> list[Feeds]:
    """One empty sample if there are none."""
    declared = {each.name: each for each in graph.input}
    result = []
    for sample in [samples] if isinstance(samples, Mapping | str | os.PathLike) else samples or ():
        if not isinstance(sample, Mapping | str | os.PathLike):
            raise TypeError(f"inputs are a mapping by name, a .npz file or a list of them, not {type(sample).__name__}")
        given = sample if isinstance(sample, Mapping) else _read(sample)
        for name in given:
            if name not in declared:
                raise InputError(f"the first model has no input {name!r}; it has {', '.join(map(repr, declared))}")
        result.append({name: _convert(value, declared[name]) for name, value in given.items()})
    return result or [{}]
