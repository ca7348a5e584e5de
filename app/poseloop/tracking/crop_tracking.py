"""Follows each person's crop from frame to frame, and decides which poses start or continue a track."""

import logging
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from poseloop.core import boxes
from poseloop.core.array_table import ArrayTable
from poseloop.core.geometry import compute_weighted_mean
from poseloop.core.poses import Detections, Poses
from poseloop.core.types import BoolArray, FloatArray, Frame, IntArray
from poseloop.tracking.config import TrackingConfig
from poseloop.tracking.pose_nms import suppress_duplicate_poses
from poseloop.tracking.propagation import CropSnapshots

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class CropState(ArrayTable):
    """
    poses:          the network's last output, or its propagation to this frame.
    velocity:       (N, 1, 2) pixels a second.
    confirmed_at_s: (N,) when the detector last confirmed the person.
    snapshot:       the pixels that `poses` came from.
    is_flipped:     (N,) whether their first pass was mirrored.
    is_propagated:  (N,) whether `poses` reached this frame without inference.
    """

    poses: Poses
    velocity: FloatArray
    confirmed_at_s: FloatArray
    snapshot: CropSnapshots
    is_flipped: BoolArray
    is_propagated: BoolArray

    @classmethod
    def create(cls, poses: Poses, time_s: float) -> Self:
        """For poses that did not come from this frame's pixels."""
        count = len(poses)
        velocity, times = np.zeros((count, 1, 2), np.float32), np.full(count, time_s)
        return cls(poses, velocity, times, CropSnapshots.create_blank(count), *np.zeros((2, count), bool))


def predict_poses(tracked: CropState, elapsed_s: float, config: TrackingConfig) -> Poses:
    """Extrapolate the last poses at constant velocity."""
    return replace(tracked.poses, xy=tracked.poses.xy + tracked.velocity * min(elapsed_s, config.max_step_s))


def update_crop_states(
    tracked: CropState,
    poses: Poses,
    snapshot: CropSnapshots,
    is_flipped: BoolArray,
    is_propagated: BoolArray,
    frame: Frame,
    elapsed_s: float,
    config: TrackingConfig,
) -> CropState:
    """Return a state for each of `poses`, which are those of `tracked` and then those of new detections."""
    count, previous = len(tracked), tracked.poses
    shift = compute_weighted_mean(
        poses.xy[:count] - previous.xy, poses.confidence[:count] * previous.confidence
    )
    velocity, confirmed_at_s = np.zeros((len(poses), 1, 2), np.float32), np.full(len(poses), frame.time)
    velocity[:count] = (tracked.velocity + shift / min(elapsed_s, config.max_step_s)) / 2
    confirmed_at_s[:count] = tracked.confirmed_at_s
    return CropState(poses, velocity, confirmed_at_s, snapshot, is_flipped, is_propagated)


def select_candidates(
    candidates: CropState,
    detections: Detections,
    is_reacquired: BoolArray,
    frame: Frame,
    config: TrackingConfig,
) -> IntArray:
    """Return the rows that continue or start a track. The last rows belong to `detections`."""
    count, quality = len(candidates) - len(detections), candidates.poses.quality
    is_confirmed = frame.time - candidates.confirmed_at_s[:count] < config.confirmation_timeout_s
    is_continued = is_confirmed & (quality[:count] > config.min_tracked_quality)
    is_started = quality[count:] * (config.detection_score_offset + detections.score) > config.min_new_quality
    is_started |= is_reacquired & (quality[count:] > config.min_tracked_quality)
    return np.flatnonzero(np.concatenate([is_continued, is_started]))


def select_distinct(
    candidates: CropState, rows: IntArray, tracked_count: int, frame: Frame, config: TrackingConfig
) -> IntArray:
    """Return `rows` after pose NMS, limited to the largest people."""
    if len(rows) < 2:
        return rows
    rows = rows[suppress_duplicate_poses(candidates.poses[rows], rows < tracked_count, frame.size)]
    if len(rows) <= config.max_person_count:
        return rows
    _warn_of_limit(config.max_person_count)
    areas = boxes.compute_areas(candidates.poses[rows].compute_boxes(frame.size))
    return rows[np.sort(np.argsort(-areas)[: config.max_person_count])]


@cache
def _warn_of_limit(max_person_count: int) -> None:
    _log.warning("More than %d people are in view; only the largest are kept.", max_person_count)
