import numpy as np
import pytest
import torch

from petiole.engine.predictor import Predictor
from petiole.models.registry import find_model


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
def test_a_crop_in_float32_leaves_no_activation_kernels_of_its_own_shape(capfd):
    predictor = Predictor(find_model("wood"), "cpu", float32=True)
    with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
        predictor.run(np.random.default_rng(0).uniform(0, 30, (777, 3)))
    assert "gelu" not in capfd.readouterr().out
