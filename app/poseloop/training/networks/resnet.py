"""The ResNet trunk, with the conditional squeeze-and-excitation of the first paper."""

from typing import NamedTuple

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from poseloop.training.networks.winograd import WinogradConv2d

PIXEL_MEAN, PIXEL_STD = 114, 58  # the mean and the spread of ImageNet's bytes


class BackboneShape(NamedTuple):
    """The channels and the number of residual blocks of each stage."""

    widths: tuple[int, ...]
    block_counts: tuple[int, ...]

    @property
    def imagenet_depth(self) -> int | None:
        """The depth of the ImageNet ResNet whose first stages have this shape, if there is one."""
        stage_count = len(self.widths)
        depths = (depth for depth, shape in STANDARD_SHAPES.items() if shape.truncate(stage_count) == self)
        return next(depths, None)

    def truncate(self, stage_count: int) -> BackboneShape:
        return BackboneShape(self.widths[:stage_count], self.block_counts[:stage_count])


STANDARD_SHAPES = {
    18: BackboneShape((64, 128, 256, 512), (2, 2, 2, 2)),
    34: BackboneShape((64, 128, 256, 512), (3, 4, 6, 3)),
}
NARROW_SHAPES = {
    18: BackboneShape((32, 96, 192, 256), (1, 2, 3, 2)),
    34: BackboneShape((32, 96, 192, 256), (2, 4, 7, 3)),
}


def normalize_images(images: Tensor) -> Tensor:
    """(B, H, W, 3) bytes to (B, 3, H, W) floats."""
    return (images.permute(0, 3, 1, 2).float() - PIXEL_MEAN) / PIXEL_STD


def create_conv_bn(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(WinogradConv2d(inputs, outputs, kernel, stride), nn.BatchNorm2d(outputs))


def upsample_features(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0)


def compute_channel_means(x: Tensor) -> Tensor:
    """(B, C, 1, 1). Pooling trains faster, but is exported with a gather that breaks up the int8 graph."""
    return x.mean((2, 3), keepdim=True) if torch.compiler.is_exporting() else F.adaptive_avg_pool2d(x, 1)


class ConditionalSE(nn.Module):
    """Reweights channels from their means and the current pose estimate (the paper's Fig. 3).

    The first layer reads means and pose side by side. As a sum of two 1x1 convolutions it is the
    same function, and the int8 graph never leaves its channels-last layout. With a `pose_size`
    of 0 this is plain squeeze-and-excitation.
    """

    def __init__(self, channels: int, pose_size: int, hidden: int) -> None:
        super().__init__()
        self.from_means = nn.Conv2d(channels, hidden, 1)
        self.from_pose = nn.Conv2d(pose_size, hidden, 1, bias=False) if pose_size else None
        self.excite = nn.Conv2d(hidden, channels, 1)
        for parameter in self.excite.parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor, pose: Tensor) -> Tensor:
        hidden = self.from_means(compute_channel_means(x))
        if self.from_pose:
            hidden = hidden + self.from_pose(pose)
        return x * torch.sigmoid(self.excite(hidden.relu()))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, gate: ConditionalSE | None) -> None:
        super().__init__()
        stride = 1 if outputs == inputs else 2
        self.conv1, self.bn1 = WinogradConv2d(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs)
        self.gate = gate
        self.conv2, self.bn2 = WinogradConv2d(outputs, outputs), nn.BatchNorm2d(outputs)
        self.downsample = create_conv_bn(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()
        nn.init.constant_(self.bn2.weight, 0.3)  # a block starts near the identity

    def forward(self, x: Tensor, pose: Tensor | None) -> Tensor:
        y = self.bn1(self.conv1(x)).relu_()
        if self.gate:
            y = self.gate(y, pose)
        return F.relu_(self.bn2(self.conv2(y)).add_(self.downsample(x)))


class Backbone(nn.Module):
    """(B, H, W, 3) bytes to each stage's features.

    Without a `pose_size` it is a plain ResNet. A gate's hidden layer has a `reduction`-th of the
    block's channels, or else 64.
    """

    def __init__(
        self, shape: BackboneShape, pose_size: int | None = None, reduction: int | None = None
    ) -> None:
        super().__init__()

        def create_block(inputs: int, width: int) -> Block:
            hidden = width // reduction if reduction else 64
            return Block(
                inputs, width, None if pose_size is None else ConditionalSE(width, pose_size, hidden)
            )

        self.shape = shape
        self.conv1, self.bn1 = create_conv_bn(3, shape.widths[0], 7, 2)
        self.stages = nn.ModuleList(
            nn.ModuleList(create_block(width if index else inputs, width) for index in range(count))
            for inputs, width, count in zip((shape.widths[0], *shape.widths), *shape, strict=False)
        )
        if shape.imagenet_depth:  # its edge filters serve as they are, and their gradient is costly on a CPU
            self.conv1.requires_grad_(False)
            self.bn1.requires_grad_(False)

    def forward(self, images: Tensor, pose: Tensor | None = None) -> list[Tensor]:
        x = F.max_pool2d(self.bn1(self.conv1(normalize_images(images))).relu_(), 3, 2, 1)
        features = []
        for stage in self.stages:
            for block in stage.children():
                x = block(x, pose)
            features.append(x)
        return features

    def load_imagenet(self) -> None:
        weights = load_file(
            hf_hub_download(f"timm/resnet{self.shape.imagenet_depth}.a1_in1k", "model.safetensors")
        )
        for stage in range(len(self.stages)):
            weights = {
                key.replace(f"layer{stage + 1}", f"stages.{stage}"): value for key, value in weights.items()
            }
        self.load_state_dict(
            {key: value if ".gate." in key else weights[key] for key, value in self.state_dict().items()}
        )
        for block in self.modules():
            if isinstance(block, Block) and block.gate:
                block.conv2.weight.data *= 2  # a new gate lets half through
        _scale_weights(self.stages, 1 / 3)


def load_imagenet_backbones(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, Backbone) and module.shape.imagenet_depth:
            module.load_imagenet()


def _scale_weights(trunk: nn.Module, factor: float) -> None:
    """Scales the convolutions and their batch norms' statistics, which leaves the function as it is.

    These ImageNet weights are so large that, at a rate which suits the head, they would hardly move.
    """
    for name, tensor in trunk.state_dict().items():
        if name.endswith(("conv1.weight", "conv2.weight", "downsample.0.weight", "running_mean")):
            tensor *= factor
        elif name.endswith("running_var"):
            tensor *= factor**2
