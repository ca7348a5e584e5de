"""Estimates the floor from the people in view, who mostly stand upright on it, and from vertical lines."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from poseloop.core import geometry, skeleton
from poseloop.core.array_table import ArrayTable
from poseloop.core.types import FloatArray, Floor, Frame, People
from poseloop.postprocessing.vertical_lines import LineSegments, refine_up

_UPDATE_INTERVAL_S = 0.2
_HISTORY_LENGTH = 200  # updates, so 40 s with people in view
_LINE_INTERVAL = 25  # updates
_FIT_INTERVAL = 5  # updates, once there are `_SETTLED_COUNT`: one more then hardly moves the floor
_SETTLED_COUNT = 10
_LEVEL_UP = np.array([0.0, -1.0, 0.0])
_UP_SIGMAS = np.array([0.03, 0.12, 0.12])  # radians; the roll shows in the image, whatever the focal length
_BEND_SIGMA = 0.3  # radians between the trunk and the body's axis, beyond which a person is not standing
_DISTANCE_NOISE = 0.15  # a bound on the relative error of a person's distance
_HEIGHT_QUANTILE = 0.6  # the lower camera heights are those of jumps
_ANKLES, _FEET = skeleton.get_indices("ankle"), skeleton.get_indices("heel", "toe")


@dataclass(frozen=True, eq=False)
class FloorObservations(ArrayTable):
    """For each person: the body's axis, the lowest foot, weights from 0 to 1, and the update's number."""

    axis: FloatArray
    foot: FloatArray
    foot_visibility: FloatArray
    uprightness: FloatArray
    update_number: FloatArray

    @classmethod
    def from_people(cls, people: People, update_number: int) -> Self:
        xyz = people.xyz
        # The supporting leg is the one whose ankle is furthest from the neck.
        ankle_to_neck = xyz[:, skeleton.NECK, None] - xyz[:, _ANKLES]
        lengths = geometry.compute_norms(ankle_to_neck)
        support = np.exp((lengths - lengths.max(axis=1, keepdims=True)) / 0.05)
        axis = geometry.normalize_vectors((ankle_to_neck * support[..., None]).sum(axis=1))
        bend = geometry.compute_angle(axis, xyz[:, skeleton.NECK] - xyz[:, skeleton.PELVIS])
        uprightness = np.exp(-((bend / _BEND_SIGMA) ** 2)) * (axis @ _LEVEL_UP > 0.4)
        feet = xyz[:, _FEET]
        foot = feet[np.arange(len(people)), np.vecdot(feet, axis[:, None]).argmin(axis=1)]
        visibility = people.confidence[:, _ANKLES].max(axis=1) ** 2 + 1e-4
        return cls(axis, foot, visibility, uprightness, np.full(len(people), float(update_number)))


class FloorEstimator:
    def __init__(self) -> None:
        self._floor, self._updated_at_s, self._update_count = Floor(), -np.inf, 0
        self._observations = FloorObservations.from_people(People.create_empty(), 0)
        self._lines: deque[LineSegments] = deque(maxlen=_HISTORY_LENGTH // _LINE_INTERVAL)

    def update_floor(self, people: People, frame: Frame, focal_px: float) -> Floor:
        if len(people) and frame.time - self._updated_at_s >= _UPDATE_INTERVAL_S:
            if self._update_count % _LINE_INTERVAL == 0 and not frame.is_blank:
                self._lines.append(LineSegments.detect(frame, focal_px))
            self._updated_at_s, self._update_count = frame.time, self._update_count + 1
            recent = self._observations[
                self._observations.update_number > self._update_count - _HISTORY_LENGTH
            ]
            self._observations = recent.concatenate(
                [recent, FloorObservations.from_people(people, self._update_count)]
            )
            if self._update_count < _SETTLED_COUNT or self._update_count % _FIT_INTERVAL == 0:
                self._floor = fit_floor(self._observations, estimate_up(self._observations, self._lines))
        return self._floor


def estimate_up(observations: FloorObservations, line_sets: Sequence[LineSegments]) -> FloatArray:
    feet, weights = observations.foot, observations.foot_visibility * observations.uprightness
    up = geometry.normalize_vectors(weights @ observations.axis + (0.02 + 0.002 * len(feet)) * _LEVEL_UP)
    if line_sets:
        lines = LineSegments.concatenate(line_sets)
        up = refine_up(up, replace(lines, length=lines.length / len(line_sets)))
    # Feet that are spread over the floor correct that: under a wrong focal length, it is not level.
    # A person's size is assumed, so the height of their feet is uncertain in proportion to the camera's.
    covariance = np.cov(feet.T, aweights=weights + 1e-6, ddof=0) * min(float(weights.sum()), 1)
    noise_variance = _DISTANCE_NOISE**2 * np.vecdot(feet, feet).mean()  # such a spread is not walking
    covariance *= max(1 - noise_variance / (covariance.trace() + 1e-9), 0)
    sigma_m, precision = 0.1 + 0.08 * abs(np.median(feet @ up)), np.diag(_UP_SIGMAS**-2)
    return geometry.normalize_vectors(np.linalg.solve(covariance / sigma_m**2 + precision, precision @ up))


def fit_floor(
    observations: FloorObservations, up: FloatArray, height_quantile: float = _HEIGHT_QUANTILE
) -> Floor:
    height_m = np.quantile(
        -observations.foot @ up, height_quantile, weights=observations.foot_visibility, method="inverted_cdf"
    )
    x, y, z = up.tolist()
    return Floor((x, y, z), float(height_m))
