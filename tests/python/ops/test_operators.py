"""Shapes of the ai.onnx and ai.onnx.ml operators."""

import pytest
from operator_rows import FAMILIES, MACHINE_LEARNING
from oracle import check_shapes, table


@pytest.mark.parametrize(("model", "options"), table("".join(FAMILIES)))
def test_standard_operator(model, options):
    check_shapes(model, **options)


@pytest.mark.parametrize(("model", "options"), table(MACHINE_LEARNING))
def test_machine_learning_operator(model, options):
    check_shapes(model, **options)
