"""No dim of a random graph is wrong."""

import pytest
from wrong_dims import examine


@pytest.mark.parametrize("seed", range(300))
def test_no_dim_is_wrong(seed):
    mistake = examine(seed).mistake
    assert not mistake, mistake
