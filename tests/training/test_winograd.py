"""Winograd's convolution against the direct one."""

import pytest
import torch

from poseloop.training.networks.winograd import WinogradConv2d


@pytest.mark.parametrize(
    ("height", "width", "uses_winograd"), [(4, 4, True), (8, 12, True), (12, 4, True), (6, 8, False)]
)
def test_output_and_gradients_match_direct_convolution(height, width, uses_winograd):
    torch.manual_seed(height)
    layer = WinogradConv2d(128, 16).to(memory_format=torch.channels_last)
    x = torch.randn(32, 128, height, width).to(memory_format=torch.channels_last).requires_grad_()
    gradient = torch.randn(32, 16, height, width)
    actual, expected = layer.train()(x), layer.eval()(x)
    assert ("Winograd" in actual.grad_fn.name()) == uses_winograd
    assert "Winograd" not in expected.grad_fn.name()
    actual_all, expected_all = (
        (output, *torch.autograd.grad(output, (x, layer.weight), gradient)) for output in (actual, expected)
    )
    for actual_tensor, expected_tensor in zip(actual_all, expected_all, strict=True):
        assert (actual_tensor - expected_tensor).norm() < 1e-4 * expected_tensor.norm()
