from dataclasses import replace

import cv2
import numpy as np
import pytest

from poseloop import Frame, Options, Pipeline
from poseloop.core import skeleton
from poseloop.core.poses import Detections, Poses
from poseloop.inference.pose_estimator import PoseEstimator
from poseloop.tracking.config import PropagationConfig, TrackingConfig
from poseloop.tracking.detection_scheduler import DetectionScheduler
from poseloop.tracking.propagation import CropSnapshots, propagate_poses

BOX = np.float32([[60, 60, 180, 180]])
PIXELS_PER_METER = 100


def create_frame(shift=(0, 0), time_s=0.0, contrast=1.0, seed=0):
    """Return a random texture that is moved by `shift` pixels."""
    texture = cv2.resize(np.random.default_rng(seed).random((30, 30, 3)), (240, 240))
    moved = cv2.warpAffine(texture, np.float32([[1, 0, shift[0]], [0, 1, shift[1]]]), (240, 240))
    return Frame((250 * contrast * moved).astype(np.uint8), 0, time_s)


def create_poses(count=1):
    xy = np.random.default_rng(0).uniform(85, 155, (count, skeleton.JOINT_COUNT, 2)).astype(np.float32)
    xyz = np.pad((xy - xy[:, skeleton.PELVIS, None]) / PIXELS_PER_METER, ((0, 0), (0, 0), (0, 1)))
    return Poses(np.ones(count, np.float32), xy, xyz, np.ones(xy.shape[:2], np.float32))


def propagate(poses, old, new, allows_flow=True):
    snapshots = CropSnapshots.take(old, BOX.repeat(len(poses), axis=0))
    return propagate_poses(poses, snapshots, new, allows_flow, PropagationConfig())


@pytest.fixture
def inference_counts(monkeypatch):
    """The number of people who get inference, for each frame."""
    counts, estimate_poses = [], PoseEstimator.estimate_poses

    def count_boxes(self, rgb, person_boxes, *arguments):
        counts.append(len(person_boxes))
        return estimate_poses(self, rgb, person_boxes, *arguments)

    monkeypatch.setattr(PoseEstimator, "estimate_poses", count_boxes)
    return counts


@pytest.mark.parametrize("contrast", [0.1, 1])
@pytest.mark.parametrize(("shift", "time_s", "expected"), [(0, 0.1, True), (2, 0.1, False), (0, 1, False)])
def test_pose_is_kept_until_motion_or_timeout(contrast, shift, time_s, expected):
    poses, old, new = (
        create_poses(),
        create_frame(contrast=contrast),
        create_frame((shift, 0), time_s, contrast),
    )
    for seed, frame in enumerate((old, new)):
        frame.rgb[:] += np.random.default_rng(seed).integers(0, 3, frame.rgb.shape, np.uint8)
    propagation = propagate(poses, old, new, allows_flow=False)
    assert propagation.is_propagated.tolist() == [expected]
    np.testing.assert_array_equal(propagation.poses.xy, poses.xy)


@pytest.mark.parametrize("seed", range(10))
def test_flow_recovers_translation_for_visible_and_hidden_joints(seed):
    poses, angle = create_poses(), np.random.default_rng(seed).uniform(0, 2 * np.pi)
    shift = 4 * np.array([np.cos(angle), np.sin(angle)])
    poses.confidence[:, :5] = 0
    propagation = propagate(poses, create_frame(seed=seed), create_frame(shift, 0.03, seed=seed))
    assert np.abs(propagation.poses.xy - poses.xy - shift).max() < 0.5
    assert np.abs(propagation.poses.xyz - poses.xyz).max() < 0.01


def test_flow_moves_one_joint_in_2d_and_3d():
    poses, old, new = create_poses(), create_frame(), create_frame(time_s=0.03)
    poses.xy[0, 9], poses.xyz[0, 9, :2] = 70, (70 - poses.xy[0, skeleton.PELVIS]) / PIXELS_PER_METER
    new.rgb[:80, :80] = create_frame((0, 2)).rgb[:80, :80]
    moved = propagate(poses, old, new).poses
    np.testing.assert_allclose(moved.xy[0, 9] - poses.xy[0, 9], [0, 2], atol=0.3)
    np.testing.assert_allclose(moved.xyz[0, 9] - poses.xyz[0, 9], [0, 0.02, 0], atol=0.003)
    np.testing.assert_allclose(moved.xy[0, 0], poses.xy[0, 0], atol=0.3)


@pytest.mark.parametrize(
    "new",
    [create_frame((12, 0)), create_frame(seed=1), create_frame(contrast=0)],
    ids=["fast", "other", "black"],
)
def test_large_or_unreliable_flow_needs_inference(new):
    assert not propagate(create_poses(), create_frame(), new).is_propagated.any()


def test_flow_serves_half_of_the_people_and_nobody_twice():
    first = propagate(create_poses(4), create_frame(), create_frame((2, 0), 0.03))
    second = propagate_poses(
        first.poses, first.snapshots, create_frame((3, 0), 0.06), True, PropagationConfig()
    )
    assert first.is_propagated.tolist() == [True, True, False, False]
    assert second.is_propagated.tolist() == [False, False, True, True]


def test_only_moving_person_gets_inference(demo_frames, inference_counts):
    pipeline = Pipeline()
    first = pipeline.process(demo_frames[0], 0)
    rgb = demo_frames[0].copy()
    rgb[:, :150] = demo_frames[5][:, :150]
    second = pipeline.process(rgb, 0.1)  # beyond `max_flow_step_s`
    assert inference_counts[1:] == [1]
    assert second.id.tolist() == first.id.tolist()
    assert (np.abs(second.xy - first.xy).max(axis=(1, 2)) > 0.01).tolist() == (first.box[:, 0] < 150).tolist()


@pytest.mark.parametrize(("carry", "bounds"), [(True, (0.45, 0.8)), (False, (0.9, 1.2))])
def test_flow_replaces_inference_only_with_carry(demo_frames, inference_counts, carry, bounds):
    pipeline = Pipeline(Options(carry=carry))
    person_counts = [len(pipeline.process(rgb, index / 30)) for index, rgb in enumerate(demo_frames[:12])]
    assert bounds[0] < sum(inference_counts[1:]) / sum(person_counts[1:]) < bounds[1]


def test_propagated_frame_keeps_refiner_correction(demo_frames):
    pipeline = Pipeline(Options(smooth=False))
    first = pipeline.process(demo_frames[0], 0)
    refiner_seconds = pipeline.timer.seconds["refiner"]
    np.testing.assert_allclose(pipeline.process(demo_frames[0], 1 / 30).xyz, first.xyz, atol=1e-4)
    assert pipeline.timer.seconds["refiner"] == refiner_seconds > 0


def test_periodic_search_waits_one_frame_and_requested_search_none():
    scheduler = DetectionScheduler(TrackingConfig())
    assert [scheduler.poll_search(0, is_next_frame_cheaper=True) for _ in range(3)] == [True, False, True]
    scheduler.request_search()
    assert scheduler.poll_search(0, is_next_frame_cheaper=True)


@pytest.mark.parametrize("seed", range(10))
def test_restore_rows_undoes_delete_rows(seed):
    random = np.random.default_rng(seed)
    table, rows = Detections(random.random((6, 4)), np.arange(6.0)), np.flatnonzero(random.random(6) < 0.5)
    rest = table.delete_rows(rows)
    restored = replace(rest, score=-rest.score).restore_rows(table, rows)
    assert restored.score.tolist() == [row if row in rows else -row for row in range(6)]
