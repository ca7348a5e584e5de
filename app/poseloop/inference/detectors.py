"""Person detectors."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from poseloop.core import boxes
from poseloop.core.image_ops import resize_image
from poseloop.core.poses import Detections
from poseloop.core.types import BoolArray, FloatArray, Image
from poseloop.inference.model_loader import Model


@dataclass(frozen=True)
class DetectorConfig:
    """An input size is the side of a square with the input's area.

    coarse_input_px:      the pass that every search makes.
    fine_input_px:        a second pass, for small people. A crowd gets a third at twice this size.
    min_coarse_person_px: the smallest person that the coarse pass finds reliably.
    max_fine_person_px:   a finer pass drops larger detections, which exceed the training sizes.
    crowd_count:          this many detections below `crowd_person_px` suggest a crowd of smaller ones.
    strip_px:             the width of a strip of the fine pass; strips overlap by `strip_overlap_px`.
    """

    coarse_input_px: int = 192
    fine_input_px: int = 448
    min_coarse_person_px: int = 45
    max_fine_person_px: int = 190
    crowd_count: int = 16
    crowd_person_px: int = 56
    strip_px: int = 128
    strip_overlap_px: int = 32
    min_score: float = 0.15
    nms_iou: float = 0.45

    def is_small(self, person_boxes: FloatArray, frame_size: tuple[int, int]) -> BoolArray:
        """Return whether each person is too small for the coarse pass."""
        sides = boxes.compute_sizes(person_boxes).max(axis=1)
        return sides * self.coarse_input_px < self.min_coarse_person_px * math.sqrt(math.prod(frame_size))


class Detector(Protocol):
    @property
    def config(self) -> DetectorConfig: ...

    def detect_people(self, rgb: Image) -> Detections:
        """Search the whole frame at every scale."""

    def detect_in_part(self, rgb: Image, includes_large: bool, strip_index: int | None) -> Detections:
        """Search the whole frame for large people, one strip of it for small ones, or both."""


@dataclass(frozen=True)
class LearnedDetector:
    model: Model
    config: DetectorConfig = DetectorConfig()

    def detect_people(self, rgb: Image) -> Detections:
        config, side = self.config, _compute_square_side(rgb)
        passes = [self._detect_at_scale(rgb, config.coarse_input_px / side)]
        if scale := self._get_fine_scale(side):
            passes.append(fine := self._drop_large(self._detect_at_scale(rgb, scale), scale))
            tiny = fine[boxes.compute_sizes(fine.box).max(axis=1) * scale < config.crowd_person_px]
            if side > 2 * config.fine_input_px and len(self._apply_nms([tiny])) >= config.crowd_count:
                passes.append(self._drop_large(self._detect_at_scale(rgb, 2 * scale), 2 * scale))
        return self._apply_nms(passes)

    def detect_in_part(self, rgb: Image, includes_large: bool, strip_index: int | None) -> Detections:
        """Successive values of `strip_index` cover the frame, which spreads the cost over frames."""
        config, side, frame_width = self.config, _compute_square_side(rgb), rgb.shape[1]
        passes = [
            self._detect_at_scale(rgb, config.coarse_input_px / side)
            if includes_large
            else Detections.create_empty()
        ]
        if strip_index is not None and (scale := self._get_fine_scale(side)):
            width = min(round(config.strip_px / scale), frame_width)
            step_count = max(
                math.ceil((frame_width - width) * scale / (config.strip_px - config.strip_overlap_px)), 1
            )
            left = strip_index % (step_count + 1) * (frame_width - width) // step_count
            strip = self._detect_at_scale(rgb[:, left : left + width], scale)
            is_cut_left = (strip.box[:, 0] < 2 / scale) & (left > 0)
            is_cut_right = (strip.box[:, 2] > width - 2 / scale) & (left + width < frame_width)
            strip = replace(strip, box=strip.box + np.array([left, 0, left, 0], np.float32))
            passes.append(self._drop_large(strip[~(is_cut_left | is_cut_right)], scale))
        return self._apply_nms(passes)

    def _get_fine_scale(self, side: float) -> float | None:
        """Return `None` for a frame that the coarse pass already sees at nearly full resolution."""
        return min(self.config.fine_input_px / side, 1) if side > 1.3 * self.config.coarse_input_px else None

    def _detect_at_scale(self, rgb: Image, scale: float) -> Detections:
        size = np.array(rgb.shape[1::-1])
        width, height = ((size * scale / 32).round().clip(1) * 32).astype(int).tolist()
        (cell_boxes,), (scores,) = self.model(images=resize_image(rgb, (width, height))[None])
        is_kept = scores > self.config.min_score
        scaled = cell_boxes[is_kept] * np.tile(size / (width, height), 2)
        return Detections(scaled.clip(0, np.tile(size, 2)).astype(np.float32), scores[is_kept])

    def _drop_large(self, detections: Detections, scale: float) -> Detections:
        return detections[
            boxes.compute_sizes(detections.box).max(axis=1) * scale < self.config.max_fine_person_px
        ]

    def _apply_nms(self, passes: list[Detections]) -> Detections:
        merged = Detections.concatenate(passes)
        return merged[boxes.apply_nms(merged.box, merged.score, self.config.min_score, self.config.nms_iou)]


class HogDetector:
    """OpenCV's HOG people detector, as in the CSE-ResNet paper. It needs a whole standing body."""

    config = DetectorConfig()

    def __init__(self) -> None:
        self._hog = cv2.HOGDescriptor()
        self._hog.setSVMDetector(np.asarray(cv2.HOGDescriptor.getDefaultPeopleDetector()))

    def detect_people(self, rgb: Image) -> Detections:
        scale = min(640 / max(rgb.shape), 1)
        width, height = round(rgb.shape[1] * scale), round(rgb.shape[0] * scale)
        if width < 64 or height < 128:  # OpenCV crashes on an image smaller than its window
            return Detections.create_empty()
        windows, margins = self._hog.detectMultiScale(
            resize_image(rgb, (width, height)), winStride=(8, 8), padding=(8, 8)
        )
        xywh = np.array(windows, np.float32).reshape(-1, 4) / scale
        inset = xywh[:, 2:] * np.array([0.2, 0.1], np.float32)  # the window has a margin around the person
        person_boxes = np.hstack([xywh[:, :2] + inset, xywh[:, :2] + xywh[:, 2:] - inset])
        scores = 1 / (1 + np.exp(-np.array(margins, np.float32).ravel()))
        return Detections(person_boxes, scores)[np.lexsort(person_boxes.T)]  # its threads return in any order

    def detect_in_part(self, rgb: Image, includes_large: bool, strip_index: int | None) -> Detections:
        """HOG has one search, and no strips."""
        return self.detect_people(rgb) if includes_large else Detections.create_empty()


def _compute_square_side(rgb: Image) -> float:
    return math.sqrt(rgb.shape[0] * rgb.shape[1])
