from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parents[1] / "core/model/fixtures"


@pytest.fixture(params=["every-layer-f32", "every-layer-s8", "every-layer-u8", "every-block-f32"])
def folder(request):
    """Each small model, with an input and the output of LiteRT's reference kernels."""
    return FIXTURES / request.param


@pytest.fixture
def random():
    return np.random.default_rng(1)
