"""All that the pipeline carries from one frame to the next, and what each kind of discontinuity resets."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from poseloop.core import boxes
from poseloop.core.types import BoolArray, FloatArray, Frame, IntArray
from poseloop.postprocessing.floor_estimator import FloorEstimator
from poseloop.tracking.config import AssociationConfig, PropagationConfig, TrackingConfig
from poseloop.tracking.detection_scheduler import DetectionScheduler
from poseloop.tracking.scene_change import CameraMoveDetector, CutDetector, create_thumbnail
from poseloop.tracking.tracks import Tracks

_MAX_CONTINUOUS_STEP_S = 1.5


class Transition(Enum):
    """
    CONTINUOUS:  everything is kept.
    CAMERA_MOVE: the floor starts again.
    GAP:         identities and the floor are kept; crops, filters and the search schedule start again.
    CUT:         nothing is kept, and the next people get unused identities.
    REWIND:      nothing is kept, and identities count from 1.
    """

    CONTINUOUS = auto()
    CAMERA_MOVE = auto()
    GAP = auto()
    CUT = auto()
    REWIND = auto()


def classify_transition(previous: Frame | None, frame: Frame) -> Transition:
    if (
        previous is None
        or frame.time < previous.time
        or (frame.is_still_image and frame.time == previous.time)
    ):
        return Transition.REWIND
    if (
        previous.is_still_image
        or frame.is_still_image
        or frame.discontinuity_count != previous.discontinuity_count
    ):
        return Transition.CUT
    if frame.size != previous.size or frame.time - previous.time > _MAX_CONTINUOUS_STEP_S:
        return Transition.GAP
    return Transition.CONTINUOUS


@dataclass
class SequenceState:
    """`elapsed_s` is the time from the previous frame to `frame`, from 1 ms to 1 s."""

    tracking_config: TrackingConfig = field(default_factory=TrackingConfig)
    propagation_config: PropagationConfig = field(default_factory=PropagationConfig)
    association_config: AssociationConfig = field(default_factory=AssociationConfig)
    tracks: Tracks = field(init=False)

    def __post_init__(self) -> None:
        self.frame: Frame | None = None
        self.elapsed_s, self.segment = 1.0, 0
        self.apply_transition(Transition.REWIND)

    def advance_to(self, frame: Frame) -> None:
        self.apply_transition(classify_transition(self.frame, frame))
        self.elapsed_s = min(max(frame.time - self.frame.time, 1e-3), 1) if self.frame else 1
        self.frame = frame
        is_expired = (
            frame.time - self.tracks.association.seen_at_s >= self.association_config.lost_track_timeout_s
        )
        if is_expired.any():
            self.tracks = self.tracks[~is_expired]

    def detect_scene_change(self, frame: Frame) -> None:
        """Apply a cut or a camera move that only the pixels of `frame` show."""
        if frame.is_still_image:
            return
        thumbnail = create_thumbnail(frame.rgb)
        if self._cut_detector.detect_cut(thumbnail):
            self.apply_transition(Transition.CUT)
            self._cut_detector.detect_cut(thumbnail)
        poses = self.tracks.crop.poses
        if self._move_detector.detect_move(thumbnail, frame, lambda: poses.compute_boxes(frame.size)):
            self.apply_transition(Transition.CAMERA_MOVE)

    def apply_transition(self, transition: Transition) -> None:
        if transition is Transition.REWIND:
            self._last_id, self.segment = 0, -1
        if transition in (Transition.CUT, Transition.REWIND):
            self.tracks = Tracks.create_empty()
            self._cut_detector, self._move_detector = CutDetector(), CameraMoveDetector()
        if transition in (Transition.CAMERA_MOVE, Transition.CUT, Transition.REWIND):
            self.floor_estimator, self.segment = FloorEstimator(), self.segment + 1
        if transition in (Transition.GAP, Transition.CUT, Transition.REWIND):
            self.tracks = replace(self.tracks, is_active=np.zeros(len(self.tracks), bool))
            self.scheduler = DetectionScheduler(self.tracking_config)

    def find_reacquired(self, detected_boxes: FloatArray, frame: Frame) -> BoolArray:
        """Return whether each box is where a track has just ended."""
        config, tracks = self.tracking_config, self.tracks
        is_recent = frame.time - tracks.association.seen_at_s < config.reacquisition_s
        lost_boxes = tracks.smoothing.people.box[is_recent & ~tracks.is_active]
        return (boxes.compute_iou(detected_boxes, lost_boxes) > config.reacquisition_iou).any(axis=1)

    def assign_ids(self, matches: IntArray) -> IntArray:
        """Return the identity of each matched row of `tracks`, and a new one for each -1."""
        ids = []
        for row in matches.tolist():
            self._last_id += row < 0
            ids.append(self.tracks.id[row] if row >= 0 else self._last_id)
        return np.array(ids, np.int64)

    def store_tracks(self, active: Tracks, matches: IntArray) -> None:
        """Replace the table by `active`, followed by the unmatched tracks, which are now lost."""
        lost_rows = sorted(set(range(len(self.tracks))) - set(matches.tolist()))
        if lost_rows:
            lost = replace(self.tracks[lost_rows], is_active=np.zeros(len(lost_rows), bool))
            active = Tracks.concatenate([active, lost])
        self.tracks = active
