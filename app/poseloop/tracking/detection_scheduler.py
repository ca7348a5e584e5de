"""Decides when and where the detector runs, and which detections are new people."""

import itertools
from dataclasses import dataclass

import numpy as np

from poseloop.core import boxes, skeleton
from poseloop.core.poses import Detections, Poses
from poseloop.core.types import BoolArray, FloatArray, Frame
from poseloop.inference.detectors import Detector
from poseloop.tracking.config import TrackingConfig
from poseloop.tracking.motion_detector import MotionDetector


@dataclass(frozen=True)
class SearchResult:
    """`detections` are people without a track. `is_confirmed` has a row for each tracked person."""

    detections: Detections
    is_confirmed: BoolArray


class DetectionScheduler:
    def __init__(self, config: TrackingConfig) -> None:
        self._config = config
        self._motion_detector, self._strip_indices = MotionDetector(), itertools.count()
        self._started_at_s, self._expects_entry = np.inf, False
        self._pending_strip_count = 0
        self._deferred_strip_index: int | None = None
        self.request_search()

    def request_search(self) -> None:
        """Search on the next frame, with no box suppressed."""
        self._searched_at_s, self._may_wait = -np.inf, False
        self._searched_track_count = self._confirming_search_count = self._remaining_skip_count = 0
        self._rejected_boxes, self._rejected_at_s = np.zeros((0, 4), np.float32), np.zeros(0)

    def poll_search(self, time_s: float, is_next_frame_cheaper: bool) -> bool:
        """Return whether to search now. A periodic search waits for a cheaper frame, but only once."""
        is_due = self._deferred_strip_index is not None or self._has_interval_elapsed(time_s)
        waits = is_due and is_next_frame_cheaper and self._may_wait
        self._may_wait = not waits
        return is_due and not waits

    def search_frame(
        self, frame: Frame, detector: Detector, tracked: Poses, confirmed_at_s: FloatArray
    ) -> SearchResult:
        """A search leaves its strip to the next frame, so that no frame waits for both."""
        strip_index, self._deferred_strip_index = self._deferred_strip_index, None
        config, tracked_boxes = self._config, tracked.compute_boxes(frame.size)
        if strip_index is not None and not self._has_interval_elapsed(frame.time):
            return self._match_detections(
                detector.detect_in_part(frame.rgb, False, strip_index), tracked, frame
            )

        self._searched_at_s, self._started_at_s = frame.time, min(self._started_at_s, frame.time)
        has_motion = self._motion_detector.detect_background_motion(frame, tracked_boxes)
        self._expects_entry = has_motion and not len(tracked)
        if has_motion or len(tracked) != self._searched_track_count:
            self._confirming_search_count = self._remaining_skip_count = 0
        if self._remaining_skip_count and strip_index is None:
            self._remaining_skip_count -= 1
            return SearchResult(Detections.create_empty(), np.ones(len(tracked), bool))

        is_small = detector.config.is_small(tracked_boxes, frame.size)
        # Before a track expires, the fine pass gets a chance to confirm it.
        timeouts_s = np.where(is_small, 1.5, 3.5) * config.detection_interval_s
        self._pending_strip_count = config.strips_after_motion if has_motion else self._pending_strip_count
        if not len(tracked) or (frame.time - confirmed_at_s > timeouts_s).any():
            detections = detector.detect_people(frame.rgb)
        else:
            detections = detector.detect_in_part(frame.rgb, True, strip_index)
            if is_small.any() or self._pending_strip_count:  # otherwise no small person can have entered
                self._pending_strip_count = max(self._pending_strip_count - 1, 0)
                self._deferred_strip_index = next(self._strip_indices)
        result = self._match_detections(detections, tracked, frame)
        # Each search in a row that confirms everyone, and no small person, stands for one more of the next.
        confirms_all = len(tracked) > 0 and bool(result.is_confirmed.all()) and not is_small.any()
        self._confirming_search_count = self._confirming_search_count + 1 if confirms_all else 0
        self._remaining_skip_count = min(self._confirming_search_count, config.max_skip_count)
        self._searched_track_count = len(tracked)
        return result

    def reject_boxes(self, rejected_boxes: FloatArray, time_s: float) -> None:
        """Suppress low-confidence detections at `rejected_boxes` for a while."""
        is_recent = time_s - self._rejected_at_s < self._config.rejection_timeout_s
        self._rejected_boxes = np.concatenate([self._rejected_boxes[is_recent], rejected_boxes])
        self._rejected_at_s = np.concatenate(
            [self._rejected_at_s[is_recent], np.full(len(rejected_boxes), time_s)]
        )

    def _has_interval_elapsed(self, time_s: float) -> bool:
        config = self._config
        interval_s = config.entry_interval_s if self._expects_entry else config.detection_interval_s
        return time_s - self._searched_at_s >= interval_s

    def _match_detections(self, detections: Detections, tracked: Poses, frame: Frame) -> SearchResult:
        config, tracked_boxes = self._config, tracked.compute_boxes(frame.size)
        # Of someone behind a desk, the detector gives only the visible part.
        visible_boxes = tracked.compute_boxes(frame.size, skeleton.VISIBILITY_THRESHOLD)
        iou = np.maximum(
            boxes.compute_iou(detections.box, tracked_boxes), boxes.compute_iou(detections.box, visible_boxes)
        )
        is_confirmed = (iou * detections.score[:, None]).max(axis=0, initial=0) > config.confirmation_score
        is_new = (detections.score > config.min_detection_score) & (
            iou.max(axis=1, initial=0) < config.max_new_iou
        )
        return SearchResult(
            detections[is_new & self._is_plausible(detections, tracked_boxes, frame)], is_confirmed
        )

    def _is_plausible(self, detections: Detections, tracked_boxes: FloatArray, frame: Frame) -> BoolArray:
        """A low-confidence detection inside someone's box is their arm or coat.

        One on pixels that have not changed since earlier searches is an object that passes by chance.
        """
        config, time_s = self._config, frame.time
        is_confident = detections.score > config.high_detection_score
        is_part = boxes.is_contained(
            detections.box, np.concatenate([tracked_boxes, detections.box[is_confident]])
        ).any(axis=1)
        rejected = self._rejected_boxes[time_s - self._rejected_at_s < config.rejection_timeout_s]
        is_rejected = (
            boxes.compute_iou(detections.box, rejected).max(axis=1, initial=0) >= config.rejection_iou
        )
        is_active = (time_s - self._started_at_s < config.startup_s) | self._motion_detector.is_active_since(
            time_s - config.activity_timeout_s, detections.box, frame
        )
        return (is_confident | ~(is_part | is_rejected)) & (
            is_active | (detections.score > config.static_detection_score)
        )
