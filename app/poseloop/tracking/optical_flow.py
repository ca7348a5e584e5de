"""Sparse optical flow of a person's joints between two images of one crop (pyramidal Lucas-Kanade)."""

from functools import partial

import cv2
import numpy as np

from poseloop.core.geometry import compute_norms
from poseloop.core.types import BoolArray, FloatArray, Image
from poseloop.tracking.config import PropagationConfig

# The window is about as wide as a limb, so that it holds little background.
_track_points = partial(cv2.calcOpticalFlowPyrLK, winSize=(9, 9), maxLevel=2)


def compute_joint_flow(
    old: Image, new: Image, uv: FloatArray, is_visible: BoolArray, config: PropagationConfig
) -> FloatArray | None:
    """Return the (27, 2) change of `uv` from `old` to `new`, or `None` if it is large or unreliable.

    Hidden joints get the mean flow of the visible ones.
    """
    if not is_visible.any():
        return None
    old_grey, new_grey = cv2.cvtColor(old, cv2.COLOR_RGB2GRAY), cv2.cvtColor(new, cv2.COLOR_RGB2GRAY)
    radius_px = len(old) / 2
    start = ((uv[is_visible] + 1) * radius_px - 0.5).astype(np.float32)
    end, is_found, _ = _track_points(old_grey, new_grey, start, start.copy())
    visible_flow = np.subtract(end, start) / radius_px
    if not is_found.all() or compute_norms(visible_flow).max() > config.max_flow:
        return None
    returned, is_found, _ = _track_points(new_grey, old_grey, end, start.copy())
    if (
        not is_found.all()
        or compute_norms(np.subtract(returned, start)).max() > config.max_flow_error * radius_px
    ):
        return None
    flow = np.full_like(uv, visible_flow.mean(axis=0))
    flow[is_visible] = visible_flow
    return flow
