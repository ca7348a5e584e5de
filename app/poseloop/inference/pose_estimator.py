"""The pose network and its feedback loop, on all of a frame's crops at once."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from poseloop.core import boxes, skeleton
from poseloop.core.array_table import ArrayTable
from poseloop.core.geometry import compute_norms
from poseloop.core.poses import Poses
from poseloop.core.timing import StageTimer
from poseloop.core.types import BoolArray, FloatArray, Image, IntArray
from poseloop.inference.crops import Crops
from poseloop.inference.model_loader import Model

_UPRIGHT_ITERATION = 2
_FLIP_SIGNS = np.array([-1, 1, 1], np.float32)


@dataclass(frozen=True)
class FeedbackConfig:
    """Distances are in `uv`, where a crop's side is 2.

    convergence_distance: a tracked person stops iterating once the confident joints move less than this.
    fusion_distance:      two passes' joints are averaged if they are about this close.
    previous_weight:      of each earlier pass in that average, against 1 for the latest.
    min_person_score:     a crop with a lower score gets no further pass.
    """

    convergence_distance: float = 0.06
    fusion_distance: float = 0.25
    previous_weight: float = 0.67
    min_person_score: float = 0.1


@dataclass(frozen=True, eq=False)
class CropPoses(ArrayTable):
    """Poses in their crops: the network's prior, and its output. All zeros is no prior."""

    uv: FloatArray
    xyz: FloatArray
    confidence: FloatArray

    @classmethod
    def from_poses(cls, poses: Poses, crops: Crops) -> Self:
        has_pose = poses.score[:, None, None] > 0
        return cls(
            crops.from_frame(poses.xy) * has_pose, _rotate_xyz(poses.xyz, crops.axes.mT), poses.confidence
        )

    def flip_horizontally(self, rows: IntArray) -> Self:
        if not len(rows):
            return self
        uv, xyz, confidence = self.uv.copy(), self.xyz.copy(), self.confidence.copy()
        joints = rows[:, None], skeleton.MIRROR
        uv[rows], xyz[rows], confidence[rows] = (
            uv[joints] * _FLIP_SIGNS[:2],
            xyz[joints] * _FLIP_SIGNS,
            confidence[joints],
        )
        return type(self)(uv, xyz, confidence)


def _rotate_xyz(xyz: FloatArray, axes: FloatArray) -> FloatArray:
    return np.concatenate([xyz[..., :2] @ axes, xyz[..., 2:]], axis=-1)


@dataclass(frozen=True)
class PoseEstimator:
    model: Model
    crop_px: int
    timer: StageTimer
    config: FeedbackConfig = FeedbackConfig()

    def estimate_poses(
        self,
        rgb: Image,
        person_boxes: FloatArray,
        priors: Poses,
        iteration_count: int,
        use_test_time_augmentation: bool,
        starts_flipped: BoolArray | None = None,
    ) -> Poses:
        """Run a first pass and up to `iteration_count` feedback iterations for each box.

        `priors` has a row for each box. A person with a prior (a score above 0) stops on convergence.
        A prior from the same view adds nothing. So with `use_test_time_augmentation`, each iteration
        re-crops and mirrors the last one, the second also turns the trunk upright, and passes that agree are
        averaged. `starts_flipped` marks those whose first pass is mirrored.
        """
        is_flipped = np.zeros(len(priors), bool) if starts_flipped is None else starts_flipped
        frame_size, has_prior = (rgb.shape[1], rgb.shape[0]), priors.score > 0
        rows, current, finished, finished_rows = np.arange(len(priors)), priors, [], []
        for iteration in range(1 + iteration_count):
            if not len(rows):
                break
            is_augmented = use_test_time_augmentation and iteration > 0
            crops = Crops.from_boxes(
                current.compute_boxes(frame_size) if is_augmented else person_boxes[rows]
            )
            if is_augmented and iteration == _UPRIGHT_ITERATION:
                crops = crops.rotate_to(current.xy[:, skeleton.PELVIS] - current.xy[:, skeleton.NECK])
            prior = CropPoses.from_poses(current, crops)
            with self.timer.measure("crops"):
                images = crops.extract_images(rgb, self.crop_px)
            output, score = self.run_forward_pass(
                images, prior, is_flipped[rows] ^ (is_augmented and iteration % 2 == 1)
            )
            displacement = compute_norms(output.uv - prior.uv)
            if is_augmented:
                output = self._fuse_passes(prior, iteration, output, displacement)

            xy = crops.to_frame(output.uv)
            is_in_frame = boxes.contains_points(np.array([0, 0, *frame_size], np.float32), xy)
            current = Poses(score, xy, _rotate_xyz(output.xyz, crops.axes), output.confidence * is_in_frame)
            is_moving = np.vecdot(displacement - self.config.convergence_distance, output.confidence) > 0
            continues = (is_moving | ~has_prior[rows]) & (score > self.config.min_person_score)
            if iteration == iteration_count or not continues.any():
                break
            finished.append(current[~continues])
            finished_rows.append(rows[~continues])
            current, rows = current[continues], rows[continues]
        if not finished:
            return current
        return Poses.concatenate([*finished, current])[np.argsort(np.concatenate([*finished_rows, rows]))]

    def run_forward_pass(
        self, images: Image, prior: CropPoses, is_flipped: BoolArray | bool = False
    ) -> tuple[CropPoses, FloatArray]:
        """Return the poses and the person scores. Where `is_flipped`, `images` is mirrored in place."""
        with self.timer.measure("pose"):
            flipped_rows = np.flatnonzero(np.full(len(images), is_flipped))
            for row in flipped_rows.tolist():
                cv2.flip(images[row], 1, images[row])
            prior = prior.flip_horizontally(flipped_rows)
            packed = np.concatenate(
                [prior.uv, prior.xyz, prior.confidence[..., None]], axis=-1, dtype=np.float32
            )
            uv, xyz, confidence, score = self.model(crops=images, prior=packed)
            return CropPoses(uv, xyz, confidence).flip_horizontally(flipped_rows), score

    def _fuse_passes(
        self, previous: CropPoses, pass_count: int, output: CropPoses, displacement: FloatArray
    ) -> CropPoses:
        """Average by confidence, where a joint agrees. `previous` is the average of `pass_count` passes."""
        weight = pass_count * self.config.previous_weight * (previous.confidence + 0.01)
        weight /= weight + output.confidence + 0.01
        weight *= np.exp(-((displacement / self.config.fusion_distance) ** 2))
        return replace(
            output,
            uv=output.uv + weight[..., None] * (previous.uv - output.uv),
            xyz=output.xyz + weight[..., None] * (previous.xyz - output.xyz),
            confidence=output.confidence + weight * (previous.confidence - output.confidence),
        )
