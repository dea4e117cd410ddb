"""Random graphs on which longer searches found faults. They are stored, since a seed's graph changes with the steps."""

from pathlib import Path

import changed_results
import onnx
import pytest
import wrong_dims


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("hard_graphs").glob("*.onnx")), ids=lambda p: p.stem)
def test_no_dim_is_wrong_and_nothing_changes(path):
    seed = int(path.stem)
    assert not wrong_dims.examine(seed, onnx.load(path)).mistake
    assert not changed_results.examine(seed, onnx.load(path))[0]
