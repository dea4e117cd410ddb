"""Simplifying a random graph changes no result, and no refusal."""

import pytest
from changed_results import examine


@pytest.mark.parametrize("seed", range(200))
def test_nothing_changes(seed):
    mistake, _ = examine(seed)
    assert not mistake, mistake
