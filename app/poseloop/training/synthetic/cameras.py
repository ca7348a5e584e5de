"""Skeletons from random cameras, for the networks that need no image."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from poseloop.core import skeleton
from poseloop.training.synthetic.assets import BodyAssets
from poseloop.training.synthetic.posing import BodyPoser
from poseloop.training.tensors import BatchRandom, create_rotations_2d


class SkeletonViews(NamedTuple):
    """The perspective 2D in metres at the spine, the 3D from the pelvis, and (B, 1, 1) distances."""

    xy: Tensor
    xyz: Tensor
    distance_m: Tensor


def compute_relative_depths(xyz: Tensor, distance_m: Tensor) -> Tensor:
    """Return each joint's distance along the optical axis over the spine's, which perspective divides by."""
    return (1 + (xyz - xyz[:, skeleton.SPINE, None])[..., 2:] / distance_m).clamp(min=0.3)


class SkeletonSampler:
    def __init__(self, assets: BodyAssets, device: torch.device) -> None:
        self.device, self._poser = device, BodyPoser(assets, device)

    def sample_views(self, count: int) -> SkeletonViews:
        random, bodies = BatchRandom(count, self.device), self._poser.sample_bodies(count)
        roll = torch.where(random.bernoulli(0.1), random.uniform(-math.pi, math.pi), random.normal(0, 0.14))
        xyz = bodies.xyz - bodies.xyz[:, skeleton.PELVIS, None]
        xyz = torch.cat([xyz[..., :2] @ create_rotations_2d(roll), xyz[..., 2:]], -1)
        centered, distance_m = xyz - xyz[:, skeleton.SPINE, None], bodies.distance_m[:, None, None]
        return SkeletonViews(centered[..., :2] / compute_relative_depths(xyz, distance_m), xyz, distance_m)
