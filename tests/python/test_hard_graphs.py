"""Random graphs on which longer searches found faults. They are stored, since a seed's graph changes with the steps."""

from pathlib import Path

import onnx
import pytest
import test_random_graphs
import test_simplify_random


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("hard_graphs").glob("*.onnx")), ids=lambda p: p.stem)
def test_no_dim_is_wrong_and_nothing_changes(path):
    seed = int(path.stem)
    assert not test_random_graphs.examine(seed, onnx.load(path)).mistake
    assert not test_simplify_random.examine(seed, onnx.load(path))[0]
