"""The life of a track, with networks that know the scene."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from helpers import factories
from helpers.fakes import FakeNetworks
from poseloop import Frame
from poseloop.core import boxes, skeleton
from poseloop.core.poses import Detections
from poseloop.tracking.association import match_greedily
from poseloop.tracking.sequence_state import Transition, classify_transition

COLORS = {1: (200, 40, 40), 2: (40, 60, 190)}


def create_people(*x_positions, z=-4.0):
    poses = {index: factories.create_walking_pose(0, x=x, z=z) for index, x in enumerate(x_positions, 1)}
    return factories.project_people(poses)


def create_flicker(index, x=0, y=0):
    """A black frame with a patch that changes every time."""
    rgb = np.zeros((480, 640, 3), np.uint8)
    rgb[y : y + 20, x : x + 10] = 255 * (index % 2)
    return rgb


def collect_assigned_ids(create_scene, duration_s):
    """Return, for each true identity, the set of identities that the pipeline gave it."""
    networks, assigned = FakeNetworks(create_people()), {}
    networks.pipeline.options = replace(networks.pipeline.options, follow=False, smooth=False)
    for time_s in np.arange(0, duration_s, 1 / 15):
        result = factories.create_result(0, time_s, create_scene(time_s))
        networks.people = people = result.people
        for person_id, box in zip(people.id, people.box.astype(int), strict=True):
            cv2.rectangle(result.frame.rgb, box[:2] - 3, box[2:] + 3, COLORS[person_id], cv2.FILLED)
        for person in networks.pipeline.process(result.frame.rgb, time_s):
            true_id = people.id[np.abs(people.xy - person.xy).sum(axis=(1, 2)).argmin()]
            assigned.setdefault(true_id, set()).add(person.id[0])
    return assigned


def test_crossing_people_keep_identities_through_occlusion():
    def create_scene(time_s):
        behind = {2: factories.create_walking_pose(time_s, x=1.6 - 0.8 * time_s, z=-4.5)}
        return ({} if abs(time_s - 2) < 0.5 else behind) | {
            1: factories.create_walking_pose(time_s, x=0.8 * time_s - 1.6)
        }

    assert collect_assigned_ids(create_scene, 4) == {2: {1}, 1: {2}}


def test_different_person_at_same_position_gets_new_identity():
    def create_scene(time_s):
        return (
            {}
            if 1 < time_s < 1.7
            else {1 if time_s < 1.5 else 2: factories.create_walking_pose(time_s, x=1.5)}
        )

    assert collect_assigned_ids(create_scene, 3) == {1: {1}, 2: {2}}


def test_match_greedily_takes_cheapest_pairs_below_limit():
    assert match_greedily(np.array([[0.3, 0.4], [0.1, 0.9], [2.0, 2.0]]), 1).tolist() == [1, 0, -1]


def test_new_track_starts_within_detection_interval():
    networks = FakeNetworks(create_people(0))
    networks.count_people(0)
    networks.people = create_people(0, 1.5)
    counts = [networks.count_people(index / 30, create_flicker(1)) for index in range(1, 10)]
    assert counts[-1] == 2
    assert networks.search_count == 2


@pytest.mark.parametrize("nearby_score", [0, 0.2])
def test_unconfirmed_track_expires(nearby_score):
    networks = FakeNetworks(create_people(0))
    assert networks.count_people(0) == 1
    box = networks.people.box
    networks.detections = Detections(
        box + 0.6 * boxes.compute_sizes(box)[:, :1] * (1, 0, 1, 0), np.full(1, nearby_score)
    )
    assert [networks.count_people(index / 10) for index in range(1, 40)][-1] == 0


@pytest.mark.parametrize(
    ("distance_m", "is_detected", "motion_region", "expected_search_count"),
    [(4, True, "person", 3), (4, True, "corner", 5), (4, False, "person", 5), (15, True, "person", 5)],
)
def test_search_is_skipped_while_only_confirmed_people_move(
    distance_m, is_detected, motion_region, expected_search_count
):
    networks = FakeNetworks(create_people(0, z=-distance_m))
    x, y = networks.people.xy[0, skeleton.SPINE].astype(int) if motion_region == "person" else (0, 0)
    for index in range(5):
        assert networks.count_people(index / 4, create_flicker(index, x, y)) == 1
        networks.detections = None if is_detected else Detections.create_empty()
    assert networks.search_count == expected_search_count


def test_search_backs_off_to_once_a_second_and_resets_for_new_track():
    networks, searched_indices = FakeNetworks(create_people(0)), []
    for index in range(20):
        if index == 12:
            networks.people = create_people(0, 1.5)
        search_count = networks.search_count
        person_count = networks.count_people(index / 4)
        searched_indices += [index] * (networks.search_count - search_count)
    assert searched_indices == [0, 1, 3, 6, 10, 14, 15, 17]
    assert person_count == 2


@pytest.mark.parametrize(
    ("person_count", "score", "expected_crop_counts"),
    [(1, 0.3, [2, 2, 1, 1, 1, 1, 2]), (1, 0.6, [2] * 7), (0, 0.3, [1] * 7)],
)
def test_rejected_low_confidence_detection_is_suppressed(person_count, score, expected_crop_counts):
    networks = FakeNetworks(create_people(0))
    detection_boxes = np.vstack([networks.people.box[:person_count], [0, 0, 20, 30]], dtype=np.float32)
    networks.detections = Detections(detection_boxes, np.array([0.9] * person_count + [score]))
    for index in range(7):
        assert networks.count_people(index / 4, create_flicker(index)) == person_count
    assert [len(batch) for batch in networks.box_batches] == expected_crop_counts


def test_next_crop_excludes_occluded_legs():
    networks = FakeNetworks(create_people(0))
    networks.people.confidence[:, skeleton.get_indices("knee", "ankle", "heel", "toe")] = 0.05
    for index in range(2):
        networks.count_people(index / 30)
    pelvis_y, knee_y = networks.people.xy[0, skeleton.get_indices("pelvis", "left_knee"), 1]
    assert pelvis_y < networks.box_batches[1][0, 3] < knee_y


def test_detection_of_visible_part_confirms_track():
    networks = FakeNetworks(create_people(0))
    networks.people.confidence[
        :, skeleton.get_indices("hip", "pelvis", "knee", "ankle", "heel", "toe", "hand", "wrist")
    ] = 0.05
    visible_box = factories.to_poses(networks.people).compute_boxes(factories.FRAME_SIZE, 0.3)
    networks.detections = Detections(visible_box, np.ones(1))
    assert [networks.count_people(index / 2) for index in range(6)] == [1] * 6
    assert [len(batch) for batch in networks.box_batches] == [1] * 6


def test_duplicate_poses_give_one_person():
    assert FakeNetworks(create_people(0, 0.03)).count_people(0) == 1


def test_person_limit_keeps_largest_and_warns(caplog):
    poses = {
        n: factories.create_walking_pose(0, x=n % 15 * 3, z=-10 - n / 100) - (0, n // 15 * 3, 0)
        for n in range(1, 151)
    }
    networks = FakeNetworks(factories.project_people(poses))
    kept = networks.pipeline.process(np.zeros((3000, 3200, 3), np.uint8), 0)
    all_areas = boxes.compute_areas(factories.to_poses(networks.people).compute_boxes((3200, 3000)))
    assert np.sort(boxes.compute_areas(kept.box)) == pytest.approx(np.sort(all_areas)[-128:])
    assert "More than 128 people" in caplog.text


@pytest.mark.parametrize(
    ("size", "time_s", "name", "expected"),
    [
        ((64, 48), 10.1, None, Transition.CONTINUOUS),
        ((64, 48), 12, None, Transition.GAP),
        ((32, 48), 10.1, None, Transition.GAP),
        ((64, 48), 9, None, Transition.REWIND),
        ((64, 48), 10.1, "a.jpg", Transition.CUT),
    ],
)
def test_classify_transition(size, time_s, name, expected):
    assert (
        classify_transition(
            Frame.create_blank((64, 48), 0, 10, None), Frame.create_blank(size, 1, time_s, name)
        )
        is expected
    )


@pytest.mark.parametrize(
    ("event", "expected_id"), [("gap", 2), ("configure", 2), ("reset", 1), ("rewind", 1)]
)
def test_identity_survives_gap_and_configure_but_not_reset(event, expected_id):
    networks, rgb = FakeNetworks(create_people(-1, 1)), create_flicker(0)
    pipeline, models = networks.pipeline, networks.pipeline.models
    pipeline.process(rgb, 10)
    networks.people = networks.people[1]
    if event == "configure":
        pipeline.configure(replace(pipeline.options, iterations=1))
        pipeline.models = models
    elif event == "reset":
        pipeline.reset()
    assert pipeline.process(rgb, {"gap": 12, "rewind": 9}.get(event, 10.1)).id.tolist() == [expected_id]


@pytest.mark.parametrize(("score", "moves", "expected"), [(0.5, False, 0), (0.5, True, 1), (0.7, False, 1)])
def test_late_detection_on_static_pixels_needs_high_score(score, moves, expected):
    networks = FakeNetworks(create_people(0))
    networks.detections, rgb = Detections.create_empty(), np.zeros((480, 640, 3), np.uint8)
    for time_s in np.arange(0, 2, 0.25):
        networks.count_people(time_s, rgb)
    networks.detections = Detections(networks.people.box, np.float32([score]))
    left, top, right, bottom = networks.people.box[0].astype(int)
    rgb[top:bottom, left:right] = 60 * moves
    assert networks.count_people(2, rgb) == expected


def test_still_person_with_low_score_is_kept_and_found_again():
    networks = FakeNetworks(people := create_people(0))
    networks.detections = Detections(people.box, np.float32([0.3]))
    assert all(networks.count_people(time_s) for time_s in np.arange(0, 40, 0.25))
    networks.people = people[:0]
    assert networks.count_people(40) == 0
    networks.people = people
    assert networks.count_people(40.5) == 1


@pytest.mark.parametrize(("moves", "expected"), [(False, 4), (True, 8)])
def test_empty_room_is_searched_more_often_during_motion(moves, expected):
    networks = FakeNetworks(create_people())
    for index in range(20):
        networks.count_people(index / 20, np.full((480, 640, 3), 12 * index * moves, np.uint8))
    assert networks.search_count == pytest.approx(expected, abs=1)


@pytest.mark.parametrize(
    ("fps", "expected"),
    [
        (8, [(True, None), (False, 0), (True, None), (False, 1), (True, None)]),
        (4, [(True, None), (True, 0), (True, 1)]),
    ],
)
def test_strip_is_searched_in_next_frame_even_if_a_search_is_due_there(fps, expected):
    networks = FakeNetworks(create_people(0, z=-15))
    for index in range(round(0.7 * fps) + 1):
        assert networks.count_people(index / fps) == 1
    assert networks.partial_searches == expected


@pytest.mark.parametrize(("absence_s", "expected"), [(0.1, 1), (1, 0)])
def test_weak_detection_resumes_only_a_track_that_just_ended(absence_s, expected):
    networks = FakeNetworks(people := create_people(0))
    assert networks.count_people(0) == 1
    networks.people = people[:0]
    assert networks.count_people(0.05) == 0
    networks.people = replace(people, score=np.float32([0.7]))
    networks.detections = Detections(people.box, np.float32([0.3]))
    assert networks.count_people(absence_s) == expected


def test_track_that_only_the_full_search_confirms_is_never_dropped():
    networks = FakeNetworks(create_people(0))
    networks.detect_in_part = lambda *_: Detections.create_empty()
    assert all(networks.count_people(index / 10) for index in range(40))
