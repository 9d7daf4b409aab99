import pytest
import torch

from benchbox import QuickLinear
from benchbox.toolkit import linear


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch was built without oneDNN")
@pytest.mark.parametrize("bias", [True, False])
def test_onednn_gives_torchs_products_and_leaves_gradients_alone(bias, monkeypatch):
    monkeypatch.setattr(linear, "WORTHWHILE", True)
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(12, 5, bias=bias), torch.randn(9, 4, 12).transpose(0, 1)
    wanted = layer(inputs)
    with QuickLinear():
        assert layer(inputs).requires_grad
        with torch.no_grad():
            torch.testing.assert_close(layer(inputs), wanted)
            torch.testing.assert_close(layer(inputs[:, :1]), wanted[:, :1])
