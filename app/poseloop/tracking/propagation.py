"""Carries poses to the next frame without the pose network: unchanged, or along the optical flow."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from poseloop.core import skeleton
from poseloop.core.array_table import ArrayTable
from poseloop.core.poses import Poses
from poseloop.core.types import BoolArray, FloatArray, Frame, Image
from poseloop.inference.crops import Crops
from poseloop.tracking.config import PropagationConfig
from poseloop.tracking.optical_flow import compute_joint_flow

_SNAPSHOT_PX = 96
_CELL_COUNTS = 32, 32


@dataclass(frozen=True, eq=False)
class CropSnapshots(ArrayTable):
    """Each person's crop at their last inference, its image, and the (N,) times. One at -inf has expired."""

    crops: Crops
    image: Image
    taken_at_s: FloatArray

    @classmethod
    def create_blank(cls, count: int) -> Self:
        images = np.zeros((count, _SNAPSHOT_PX, _SNAPSHOT_PX, 3), np.uint8)
        return cls(Crops.from_boxes(np.zeros((count, 4), np.float32)), images, np.full(count, -np.inf))

    @classmethod
    def take(cls, frame: Frame, person_boxes: FloatArray) -> Self:
        crops = Crops.from_boxes(person_boxes)
        return cls(crops, crops.extract_images(frame.rgb, _SNAPSHOT_PX), np.full(len(crops), frame.time))


class Propagation(NamedTuple):
    """Where `is_propagated`, `poses` and `snapshots` hold for the new frame. The others need inference."""

    poses: Poses
    snapshots: CropSnapshots
    is_propagated: BoolArray


def propagate_poses(
    poses: Poses, snapshots: CropSnapshots, frame: Frame, allows_flow: bool, config: PropagationConfig
) -> Propagation:
    """Keep the `poses` whose pixels are those of `snapshots`, and move up to half of the rest by their flow.

    Flow expires a snapshot, so it never drifts for a second frame. With the limit of half, people alternate,
    and every frame costs about the same.
    """
    is_propagated = np.zeros(len(poses), bool)
    rows = np.flatnonzero(frame.time - snapshots.taken_at_s < config.max_static_s)
    if not len(rows):
        return Propagation(poses, snapshots, is_propagated)
    crops = snapshots.crops[rows]
    old_images, new_images = snapshots.image[rows], crops.extract_images(frame.rgb, _SNAPSHOT_PX)
    is_propagated[rows] = [
        _is_unchanged(old, new, config) for old, new in zip(old_images, new_images, strict=True)
    ]

    flow_budget = math.ceil(np.count_nonzero(~is_propagated) / 2) if allows_flow else 0
    uv, is_visible = crops.from_frame(poses.xy[rows]), poses.confidence > skeleton.VISIBILITY_THRESHOLD
    shifts_px, taken_at_s = np.zeros_like(poses.xy), snapshots.taken_at_s.copy()
    for index, row in enumerate(rows.tolist()):
        if is_propagated[row] or not flow_budget:
            continue
        flow = compute_joint_flow(old_images[index], new_images[index], uv[index], is_visible[row], config)
        if flow is not None:
            shifts_px[row] = flow * crops.radius[index]
            is_propagated[row], taken_at_s[row] = True, -np.inf
            flow_budget -= 1
    return Propagation(
        _shift_joints(poses, shifts_px), replace(snapshots, taken_at_s=taken_at_s), is_propagated
    )


def _is_unchanged(old: Image, new: Image, config: PropagationConfig) -> bool:
    """The tolerance follows the crop's contrast, so that motion in a dark room counts too."""
    old_cells, new_cells = (
        cv2.resize(each, _CELL_COUNTS, interpolation=cv2.INTER_AREA) for each in (old, new)
    )
    tolerance = config.static_tolerance * cv2.meanStdDev(old_cells)[1].max()
    return bool(cv2.norm(old_cells, new_cells, cv2.NORM_INF) < tolerance)


def _shift_joints(poses: Poses, shifts_px: FloatArray) -> Poses:
    """Move `xy` by `shifts_px`, and `xyz` with it at constant depth."""
    xyz = poses.xyz.copy()
    xyz[..., :2] += (shifts_px - shifts_px[:, skeleton.PELVIS, None]) / poses.pixels_per_meter[:, None, None]
    return replace(poses, xy=poses.xy + shifts_px, xyz=xyz)
