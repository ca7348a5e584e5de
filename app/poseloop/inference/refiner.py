"""The view-invariant refiner."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from poseloop.core.array_table import ArrayTable
from poseloop.core.geometry import compute_weighted_mean
from poseloop.core.poses import Poses
from poseloop.core.timing import StageTimer
from poseloop.core.types import FloatArray
from poseloop.inference.model_loader import Model

_MAX_2D_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class RefinerState(ArrayTable):
    """(N, 27, 3) the metres that the refiner last added to `xyz`."""

    correction: FloatArray

    @classmethod
    def create(cls, poses: Poses) -> Self:
        return cls(np.zeros_like(poses.xyz))


@dataclass(frozen=True)
class Refiner:
    model: Model
    timer: StageTimer

    def refine_xyz(self, poses: Poses, orthographic_xy: FloatArray) -> FloatArray:
        """Return the refined 3D, moved toward `orthographic_xy` by up to half for a confident joint.

        The model learned how far to trust 3D on renders. On real people 3D is less certain, and 2D is not.
        """
        with self.timer.measure("refiner"):
            (xyz,) = self.model(xyz=poses.xyz, uv=orthographic_xy, confidence=poses.confidence)
        residual = orthographic_xy - xyz[..., :2]
        residual -= compute_weighted_mean(residual, poses.fit_weights)
        xyz[..., :2] += _MAX_2D_WEIGHT * poses.confidence[..., None] * residual
        return xyz
