"""Fits a track to the 2D evidence and the network's 3D, under constant bones, contacts and the floor."""

from dataclasses import dataclass, replace

import numpy as np

from poseloop.analysis.contacts import CLEARANCE_M
from poseloop.analysis.joint_priors import limit_knees, straighten_standing_legs
from poseloop.analysis.least_squares import BandedLeastSquares
from poseloop.core import skeleton
from poseloop.core.array_table import ArrayTable
from poseloop.core.geometry import compute_norms, normalize_vectors
from poseloop.core.skeleton import BONE_CHILDREN, BONE_PARENTS
from poseloop.core.types import BoolArray, FloatArray, Floor

_MIRRORED_BONES = [skeleton.BONES.index((skeleton.MIRROR[a], skeleton.MIRROR[b])) for a, b in skeleton.BONES]
_WINDOW_FRAMES, _LOOKAHEAD_FRAMES = 240, 30


@dataclass(frozen=True)
class MotionConfig:
    """The standard deviation of each term's residual.

    image_m:               a confident joint's distance from its 2D position's ray.
    bone_vector_m:         a bone's x, y and z against the network's.
    position_m:            each joint against the live path's position.
    constraint_m:          bone lengths, midpoints, and the depth of a joint under the floor.
    acceleration_m_s2:     in x, y and z. The loss is robust, so that a jump or an impact stays sharp.
    distance_m_s2:         the acceleration of the person's distance, which is noisier than any joint.
    slide_m_s, contact_m:  a planted joint's speed, and its height if it is on the floor.
    """

    image_m: float = 0.035
    bone_vector_m: tuple[float, float, float] = (0.03, 0.03, 0.04)
    position_m: float = 1.0
    constraint_m: float = 0.003
    acceleration_m_s2: tuple[float, float, float] = (8.0, 8.0, 4.0)
    distance_m_s2: float = 0.7
    slide_m_s: float = 0.004
    contact_m: float = 0.02
    iteration_count: int = 5


@dataclass(frozen=True, eq=False)
class TrackEvidence(ArrayTable):
    """A row for each frame. `rays` is the 2D pose as x / z and y / z, and `xyz` is in the camera frame."""

    times: FloatArray
    rays: FloatArray
    xyz: FloatArray
    confidence: FloatArray
    is_planted: BoolArray
    is_on_floor: BoolArray


def measure_bone_lengths(xyz: FloatArray, confidence: FloatArray) -> FloatArray:
    """Return each bone's mean length where it was visible, the same on both sides."""
    lengths = compute_norms(xyz[:, BONE_CHILDREN] - xyz[:, BONE_PARENTS])
    weights = (confidence[:, BONE_CHILDREN] * confidence[:, BONE_PARENTS]) ** 2 + 1e-4
    sums, totals = (lengths * weights).sum(axis=0), weights.sum(axis=0)
    return np.asarray((sums + sums[_MIRRORED_BONES]) / (totals + totals[_MIRRORED_BONES]))


def optimize_motion(
    evidence: TrackEvidence, bone_lengths: FloatArray, floor: Floor, config: MotionConfig
) -> FloatArray:
    """Return (T, 27, 3) joints. Each window continues the last, so time is linear and memory is flat."""
    xyz = evidence.xyz.copy()
    for start in range(0, len(evidence), _WINDOW_FRAMES):
        first = max(start - 2, 0)
        span = np.s_[first : start + _WINDOW_FRAMES + _LOOKAHEAD_FRAMES]
        window, estimate, fixed = evidence[span], xyz[span].astype(float), xyz[first:start].copy()
        window = replace(
            window, xyz=straighten_standing_legs(limit_knees(window.xyz), window.is_planted, floor)
        )
        is_below = np.zeros(estimate.shape[:2], bool)
        for _ in range(config.iteration_count):
            problem = BandedLeastSquares(estimate.shape)
            problem.add_term(problem.variables[: len(fixed), ..., None], 1, fixed, 1e4)
            _add_evidence_terms(problem, window, bone_lengths, config)
            _add_skeleton_terms(problem, estimate, bone_lengths, config)
            _add_smoothness_terms(problem, window.times, estimate, config)
            _add_floor_terms(problem, window, is_below, floor, config)
            estimate = problem.solve()
            is_below = estimate @ floor.up + floor.height_m < CLEARANCE_M + 1e-3 * is_below
        xyz[span] = estimate
    return xyz


def _add_evidence_terms(
    problem: BandedLeastSquares, evidence: TrackEvidence, bone_lengths: FloatArray, config: MotionConfig
) -> None:
    x, confidence = problem.variables, evidence.confidence
    on_ray = np.stack([np.ones_like(evidence.rays), -evidence.rays], axis=-1)  # x - ray * z = 0, and so for y
    problem.add_term(x[..., [[0, 2], [1, 2]]], on_ray, 0, confidence[..., None] / config.image_m)
    bones = (
        normalize_vectors(evidence.xyz[:, BONE_CHILDREN] - evidence.xyz[:, BONE_PARENTS])
        * bone_lengths[:, None]
    )
    weights = (0.3 + 0.7 * confidence[:, BONE_CHILDREN, None]) / config.bone_vector_m
    problem.add_term(np.stack([x[:, BONE_CHILDREN], x[:, BONE_PARENTS]], axis=-1), [1, -1], bones, weights)
    problem.add_term(x[..., None], 1, evidence.xyz, 1 / config.position_m)


def _add_skeleton_terms(
    problem: BandedLeastSquares, estimate: FloatArray, bone_lengths: FloatArray, config: MotionConfig
) -> None:
    """A bone's length is linearized along its direction in `estimate`."""
    x, directions = (
        problem.variables,
        normalize_vectors(estimate[:, BONE_CHILDREN] - estimate[:, BONE_PARENTS]),
    )
    ends = np.concatenate([x[:, BONE_CHILDREN], x[:, BONE_PARENTS]], axis=-1)
    problem.add_term(
        ends, np.concatenate([directions, -directions], axis=-1), bone_lengths, 1 / config.constraint_m
    )
    for joint, pair in skeleton.MIDPOINTS:
        problem.add_term(x[:, [joint, *pair]].swapaxes(1, 2), [1, -0.5, -0.5], 0, 1 / config.constraint_m)


def _add_smoothness_terms(
    problem: BandedLeastSquares, times: FloatArray, estimate: FloatArray, config: MotionConfig
) -> None:
    x, steps_s = problem.variables, np.maximum(np.diff(times), 1e-3)
    before, after = steps_s[:-1], steps_s[1:]
    stencil = (
        np.stack([1 / before, -1 / before - 1 / after, 1 / after], axis=-1) * (2 / (before + after))[:, None]
    )
    triples = np.stack([x[:-2], x[1:-1], x[2:]], axis=-1)
    accelerations = np.vecdot(estimate.ravel()[triples], stencil[:, None, None])
    softness = np.sqrt(1 + compute_norms(accelerations[..., :2])[..., None] / config.acceleration_m_s2[0])
    problem.add_term(triples, stencil[:, None, None], 0, 1 / (softness * config.acceleration_m_s2))
    problem.add_term(
        triples[:, skeleton.PELVIS, 2],
        stencil,
        0,
        1 / (softness[:, skeleton.PELVIS, 0] * config.distance_m_s2),
    )


def _add_floor_terms(
    problem: BandedLeastSquares,
    evidence: TrackEvidence,
    is_below: BoolArray,
    floor: Floor,
    config: MotionConfig,
) -> None:
    """`is_below` is the active set of the inequality that keeps joints above the floor."""
    x, is_planted = problem.variables, evidence.is_planted[1:] & evidence.is_planted[:-1]
    weights = is_planted / (np.maximum(np.diff(evidence.times), 1e-3)[:, None] * config.slide_m_s)
    problem.add_term(np.stack([x[1:], x[:-1]], axis=-1), [1, -1], 0, weights[..., None])
    weights = np.maximum(is_below / config.constraint_m, evidence.is_on_floor / config.contact_m)
    problem.add_term(x, floor.up, CLEARANCE_M - floor.height_m, weights)
