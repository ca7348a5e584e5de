"""3x3 convolutions that train faster on a CPU in float32: Lavin and Gray's Winograd F(4x4, 3x3).

A 6x6 input tile gives a 4x4 output tile in 36 products, where the direct sum takes 144.
The matrix products are NumPy's, which are faster than torch's on AMD's CPUs.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from poseloop.core.types import FloatArray

_TILE_PX = 4
_MIN_CHANNEL_COUNT, _MIN_BATCH_SIZE = 128, 32  # below these, the transforms cost more than they save
_POINTS = np.array([0, 1, -1, 2, -2])  # of the polynomial interpolation; the sixth is at infinity


def _build_vandermonde(column_count: int) -> FloatArray:
    return np.vstack([np.vander(_POINTS, column_count, increasing=True), np.eye(column_count)[-1]])


# Each takes a flattened tile or kernel to the 36 points. `_FROM_OUTPUT.T` gives the output tile.
_FROM_INPUT, _FROM_KERNEL, _FROM_OUTPUT = (
    np.kron(matrix, matrix).astype(np.float32)
    for matrix in (np.linalg.inv(_build_vandermonde(6)).T, _build_vandermonde(3), _build_vandermonde(4))
)


def _transform(matrix: FloatArray, tiles: Tensor) -> FloatArray:
    """(side, side, ..., C) `tiles` to (36, N, C)."""
    flat = np.ascontiguousarray(tiles.detach().numpy()).reshape(matrix.shape[1], -1)
    return (matrix @ flat).reshape(len(matrix), -1, tiles.shape[-1])


def _transform_back(matrix: FloatArray, points: FloatArray, *shape: int) -> Tensor:
    return torch.from_numpy(matrix.T @ points.reshape(len(matrix), -1)).view(shape)


def _split_tiles(x: Tensor, side_px: int) -> Tensor:
    """(B, C, H, W) to (side_px, side_px, B, rows, columns, C)."""
    return x.unfold(2, side_px, _TILE_PX).unfold(3, side_px, _TILE_PX).permute(4, 5, 0, 2, 3, 1)


def _join_tiles(tiles: Tensor) -> Tensor:
    """The inverse of `_split_tiles` for tiles that do not overlap. The result is channels-last."""
    return tiles.permute(2, 3, 0, 4, 1, 5).flatten(3, 4).flatten(1, 2).contiguous().permute(0, 3, 1, 2)


class _WinogradConvolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        tiles = _split_tiles(F.pad(x, (1, 1, 1, 1)), _TILE_PX + 2)
        inputs, kernels = _transform(_FROM_INPUT, tiles), _transform(_FROM_KERNEL, weight.permute(2, 3, 0, 1))
        context.save_for_backward(torch.from_numpy(inputs), torch.from_numpy(kernels))
        return _join_tiles(_transform_back(_FROM_OUTPUT, inputs @ kernels.mT, 4, 4, *tiles.shape[2:5], -1))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        inputs, kernels = (tensor.numpy() for tensor in context.saved_tensors)
        tiles = _split_tiles(gradients[0], _TILE_PX)
        outputs = _transform(_FROM_OUTPUT, tiles)
        weight_gradient = _transform_back(_FROM_KERNEL, outputs.mT @ inputs, 3, 3, *kernels.shape[1:])
        padded = _transform_back(_FROM_INPUT, outputs @ kernels, 6, 6, *tiles.shape[2:5], -1)
        # A tile's border lies in its neighbors.
        padded[4, :, :, :-1] += padded[0, :, :, 1:]
        padded[1, :, :, 1:] += padded[5, :, :, :-1]
        padded[:, 4, :, :, :-1] += padded[:, 0, :, :, 1:]
        padded[:, 1, :, :, 1:] += padded[:, 5, :, :, :-1]
        return _join_tiles(padded[1:5, 1:5]), weight_gradient.permute(2, 3, 0, 1)


class WinogradConv2d(nn.Conv2d):
    """A padded convolution without a bias. It uses Winograd's algorithm in training, where that is faster."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self._suits_winograd = kernel == 3 and stride == 1 and inputs >= _MIN_CHANNEL_COUNT

    def forward(self, x: Tensor) -> Tensor:
        if (
            self._suits_winograd
            and self.training
            and x.is_cpu
            and not torch.is_autocast_enabled("cpu")
            and len(x) >= _MIN_BATCH_SIZE
            and x.shape[2] % _TILE_PX == x.shape[3] % _TILE_PX == 0
        ):
            return _WinogradConvolution.apply(x, self.weight)
        return super().forward(x)
