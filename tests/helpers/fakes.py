"""Test doubles for cameras and networks."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import cv2
import numpy as np

from helpers import factories
from poseloop import Options, Pipeline
from poseloop.core.poses import Detections, Poses
from poseloop.inference.detectors import DetectorConfig


@dataclass
class FakeDevice:
    """A camera as `enumerate_cameras` lists it. `faults` apply to its next frames, as in OpenCV:

    timeout:      `grab` is false (V4L2, MSMF, AVFoundation).
    empty_buffer: decoding raises `cv2.error` (V4L2 with MJPG).
    no_frame:     `grab` is true, and `retrieve` is false beside an uninitialized image (DirectShow).
    An exception is raised as it is.
    """

    name: str = "Desk Cam"
    path: str = "usb-1"
    frames: Sequence = (np.zeros((48, 64, 3), np.uint8),)
    faults: Iterator = field(default_factory=lambda: iter(()))
    index: int = 0
    vid: int = 1
    pid: int = 1


class FakeCameras:
    """Stands in for `cv2.VideoCapture`. As on Windows and macOS, a number is a position in `devices`."""

    def __init__(self):
        self.devices = [FakeDevice()]

    def enumerate_cameras(self, _backend):
        return [replace(device, index=index) for index, device in enumerate(self.devices)]

    def open_capture(self, number, _backend):
        return FakeCapture(self, self.devices[number] if number < len(self.devices) else None)


class FakeCapture:
    def __init__(self, cameras, device):
        self._cameras, self._device, self._frame_count, self._fault = cameras, device, 0, None

    def isOpened(self):
        return any(device is self._device for device in self._cameras.devices)

    def grab(self):
        time.sleep(1 / 30)
        self._fault = next(self._device.faults, None)
        if isinstance(self._fault, Exception):
            raise self._fault
        return self.isOpened() and self._fault != "timeout"

    def retrieve(self):
        if self._fault == "empty_buffer":
            cv2.imdecode(np.zeros(0, np.uint8), cv2.IMREAD_COLOR)
        if self._fault == "no_frame":
            return False, np.full((48, 64, 3), 205, np.uint8)
        self._frame_count += 1
        return True, self._device.frames[self._frame_count % len(self._device.frames)][..., ::-1].copy()

    def set(self, *_):
        return False

    def release(self):
        pass


class FakeNetworks:
    """A detector and a pose estimator that know the scene, in a `pipeline` of their own.

    The detector returns `detections` if set, else a box for each of `people`. The estimator returns the
    nearest person for each box, or a person score of 0 if none is near. `box_batches` records its inputs.
    """

    config = DetectorConfig()

    def __init__(self, people):
        self.people, self.detections, self.search_count, self.box_batches = people, None, 0, []
        self.partial_searches = []
        self.pipeline = Pipeline(Options(device="cpu", refine=False))
        self.pipeline.models = SimpleNamespace(detector=self, pose_estimator=self, refiner=None)

    def count_people(self, time_s, rgb=None):
        rgb = np.zeros((*factories.FRAME_SIZE[::-1], 3), np.uint8) if rgb is None else rgb
        return len(self.pipeline.process(rgb, time_s))

    def detect_people(self, rgb):
        self.search_count += 1
        if self.detections is not None:
            return self.detections
        return Detections(factories.to_poses(self.people).compute_boxes(rgb.shape[1::-1]), self.people.score)

    def detect_in_part(self, rgb, includes_large, strip_index):
        self.partial_searches.append((includes_large, strip_index))
        return self.detect_people(rgb) if includes_large else Detections.create_empty()

    def estimate_poses(self, _rgb, person_boxes, *_, **__):
        self.box_batches.append(person_boxes)
        if not (len(person_boxes) and len(self.people)):
            return Poses.create_zeros(len(person_boxes))
        distances = np.abs(person_boxes[:, None, :2] - self.people.box[:, :2]).sum(axis=-1)
        poses = factories.to_poses(self.people[distances.argmin(axis=1)])
        poses.score[distances.min(axis=1) > 100] = 0
        return poses
