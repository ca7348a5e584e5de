"""The choices that the window, the command line and the library share."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from poseloop.core.errors import PoseloopError

DEFAULT_FIELD_OF_VIEW = 60.0
FIELD_OF_VIEW_RANGE = (1.0, 150.0)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The pipeline's settings.

    quality:       "fast" is the CSE-ResNet, and "accurate" a transformer in `models`.
    detector:      "learned", or OpenCV's "hog".
    iterations:    feedback iterations after the first pass.
    carry:         use a tracked person's last pose as the prior, and propagate it by optical flow.
    follow:        track crops between detections, and use test-time augmentation.
    refine:        run the view-invariant refiner.
    smooth:        filter each person's motion.
    device:        "auto" is CUDA, DirectML or CoreML if one works, else the CPU.
    int8:          use the int8 models on the CPU.
    focal_px:      the camera's focal length; without it, `field_of_view` gives one.
    field_of_view: degrees across the frame's longer side.
    models:        a directory of ONNX files to use instead of the bundled ones.
    fps:           the rate at which a file's frames were captured. It makes a directory of images a video.
    rotate:        degrees clockwise by which to rotate every frame.
    """

    quality: Literal["fast", "accurate"] = "fast"
    detector: Literal["learned", "hog"] = "learned"
    iterations: int = 2
    carry: bool = True
    follow: bool = True
    refine: bool = True
    smooth: bool = True
    device: Literal["auto", "cpu", "cuda"] = "auto"
    int8: bool = True
    focal_px: float | None = None
    field_of_view: float = DEFAULT_FIELD_OF_VIEW
    models: Path | None = None
    fps: float | None = None
    rotate: int = 0

    def __post_init__(self) -> None:
        if self.models is not None:  # a string is accepted too
            object.__setattr__(self, "models", Path(self.models))
        rules = {
            "quality": (self.quality in ("fast", "accurate"), "fast or accurate"),
            "detector": (self.detector in ("learned", "hog"), "learned or hog"),
            "device": (self.device in ("auto", "cpu", "cuda"), "auto, cpu or cuda"),
            "iterations": (self.iterations >= 0, "0 or more"),
            "focal_px": (
                self.focal_px is None or 0 < self.focal_px < math.inf,
                "a positive number of pixels",
            ),
            "field_of_view": (0 < self.field_of_view < 180, "between 0 and 180 degrees"),
            "fps": (self.fps is None or 1e-6 <= self.fps <= 1e5, "a positive number, up to 100000"),
            "rotate": (self.rotate in (0, 90, 180, 270), "0, 90, 180 or 270"),
        }
        for name, (is_valid, rule) in rules.items():
            if not is_valid:
                raise PoseloopError(f"{name} must be {rule}, not {getattr(self, name)}")

    def paper(self) -> Self:
        """The papers' pipeline as published: HOG on every frame, no prior, two iterations, the refiner."""
        return replace(
            self,
            quality="fast",
            detector="hog",
            iterations=2,
            carry=False,
            follow=False,
            refine=True,
            smooth=False,
        )

    def get_focal_px(self, frame_size: tuple[int, int]) -> float:
        """Raise if it is implausible for `frame_size`, as a focal length in millimetres is."""
        focal_px = self.focal_px or to_focal_px(self.field_of_view, max(frame_size))
        highest, lowest = (to_focal_px(degrees, max(frame_size)) for degrees in FIELD_OF_VIEW_RANGE)
        if not lowest <= focal_px <= highest:
            given = f"focal length {focal_px:g}" if self.focal_px else f"field of view {self.field_of_view:g}"
            raise PoseloopError(
                f"the {given} is implausible for a {frame_size[0]}x{frame_size[1]} frame: "
                f"give {math.ceil(lowest)} to {int(highest)} pixels (not millimetres), "
                f"or {FIELD_OF_VIEW_RANGE[0]:g} to {FIELD_OF_VIEW_RANGE[1]:g} degrees"
            )
        return focal_px


def to_focal_px(field_of_view: float, side_px: int) -> float:
    return side_px / 2 / math.tan(math.radians(field_of_view / 2))
