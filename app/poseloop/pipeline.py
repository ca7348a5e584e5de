"""Frame in, people out: the one path that the window, the command line and the library share."""

import logging
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from os import PathLike

import numpy as np

from poseloop.core import skeleton
from poseloop.core.errors import PoseloopError
from poseloop.core.image_ops import rotate_image
from poseloop.core.options import Options
from poseloop.core.poses import Detections, Poses
from poseloop.core.timing import StageTimer
from poseloop.core.types import BoolArray, Frame, Image, People, Result, check_frame_size
from poseloop.inference.models import load_models
from poseloop.inference.refiner import Refiner, RefinerState
from poseloop.postprocessing.bone_length import BoneLengthState, stabilize_bone_lengths
from poseloop.postprocessing.config import SmoothingConfig
from poseloop.postprocessing.flip_bias import FlipBiasState, cancel_flip_bias
from poseloop.postprocessing.floor_contact import FloorContactState, apply_floor_contact
from poseloop.postprocessing.root_localization import RootLocalizer
from poseloop.postprocessing.side_swap import SideSwapState, correct_side_swaps
from poseloop.postprocessing.smoothing import SmoothingState, smooth_people
from poseloop.sources import open_source
from poseloop.tracking.appearance import measure_colors
from poseloop.tracking.association import AssociationState, match_tracks, update_association
from poseloop.tracking.crop_tracking import (
    CropState,
    predict_poses,
    select_candidates,
    select_distinct,
    update_crop_states,
)
from poseloop.tracking.propagation import CropSnapshots, propagate_poses
from poseloop.tracking.sequence_state import SequenceState, Transition
from poseloop.tracking.tracks import Tracks, gather_states

_SMOOTHING = SmoothingConfig()

_log = logging.getLogger(__name__)


class Pipeline:
    """Tracks the people of one source. One thread at a time may call it."""

    def __init__(self, options: Options | None = None) -> None:
        self.options, self.timer = options or Options(), StageTimer()
        self.models, self._state = load_models(self.options, self.timer), SequenceState()

    def configure(self, options: Options) -> None:
        """Change the options between two frames. People keep their identities."""
        self.models, self.options = load_models(options, self.timer), options
        self._state.apply_transition(Transition.GAP)
        self._state.apply_transition(Transition.CAMERA_MOVE)  # another focal length moves everyone

    def reset(self) -> None:
        """Drop all tracks, as before another video."""
        self._state = SequenceState()

    def process(self, rgb: Image, time: float) -> People:
        """Return the people in a (height, width, 3) RGB image of bytes, taken at `time` seconds."""
        if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
            actual = (
                f"shape {rgb.shape}, dtype {rgb.dtype}" if isinstance(rgb, np.ndarray) else type(rgb).__name__
            )
            raise PoseloopError(f"a frame must be a (height, width, 3) array of uint8 RGB; got {actual}")
        if not math.isfinite(time):
            raise PoseloopError(f"a frame's time must be a finite number of seconds; got {time}")
        check_frame_size("the frame", rgb.shape[1], rgb.shape[0])
        rgb = rotate_image(np.ascontiguousarray(rgb), self.options.rotate)
        return self.process_frame(Frame(rgb, 0, time)).people

    def process_frame(self, frame: Frame) -> Result:
        self._state.advance_to(frame)  # a gap, another size or a still image resets state here
        self._state.detect_scene_change(frame)  # and so does a cut or a camera move
        crop_states = self._estimate_poses(frame)
        return postprocess_poses(frame, crop_states, self._state, self.options, self.models.refiner)

    def _estimate_poses(self, frame: Frame) -> CropState:
        options = self.options
        state = self._state
        config = self._state.tracking_config
        scheduler = self._state.scheduler

        # 1. Predict where the previous frame's people are now. Some need no inference in this frame.
        tracked = state.tracks.crop[state.tracks.is_active & options.follow]
        predicted = predict_poses(tracked, state.elapsed_s, config)
        allows_flow = options.carry and state.elapsed_s < state.propagation_config.max_flow_step_s
        propagation = propagate_poses(
            tracked.poses, tracked.snapshot, frame, allows_flow, state.propagation_config
        )

        # 2. A few times a second, the detector confirms them and finds new people, who have no prior.
        detections, is_reacquired = Detections.create_empty(), np.zeros(0, bool)
        is_next_frame_cheaper = allows_flow and len(tracked) > 0 and not propagation.is_propagated.any()
        if not options.follow or scheduler.poll_search(frame.time, is_next_frame_cheaper):
            with self.timer.measure("detector"):
                search = scheduler.search_frame(
                    frame, self.models.detector, predicted, tracked.confirmed_at_s
                )
            tracked.confirmed_at_s[search.is_confirmed], detections = frame.time, search.detections
            is_reacquired = state.find_reacquired(detections.box, frame) & options.follow

        # 3. Crop the others' boxes, and run the pose network with its feedback iterations.
        # A carried prior helps most if it came from the mirror image, so tracked people alternate.
        is_flipped, is_propagated = np.zeros((2, len(tracked) + len(detections)), bool)
        is_flipped[: len(tracked)] = (tracked.is_flipped ^ ~propagation.is_propagated) & options.carry
        is_propagated[: len(tracked)] = propagation.is_propagated
        poses, snapshots = propagation.poses, propagation.snapshots
        if not is_propagated.all():
            skipped_rows = np.flatnonzero(is_propagated)
            new_poses, new_snapshots = self._infer_poses(
                frame, predicted.delete_rows(skipped_rows), detections, is_flipped[~is_propagated]
            )
            poses = new_poses.restore_rows(poses, skipped_rows)
            snapshots = new_snapshots.restore_rows(snapshots, skipped_rows)

        # 4. Keep the poses that are good enough and confirmed, and one for each person (pose NMS).
        candidates = update_crop_states(
            tracked, poses, snapshots, is_flipped, is_propagated, frame, state.elapsed_s, config
        )
        accepted_rows = select_candidates(candidates, detections, is_reacquired, frame, config)
        rows = select_distinct(candidates, accepted_rows, len(tracked), frame, config)
        if np.count_nonzero(accepted_rows < len(tracked)) < len(tracked):  # someone was lost
            scheduler.request_search()
        elif len(tracked) and len(detections):  # with nobody in view, there is time to try a box again
            scheduler.reject_boxes(
                np.delete(detections.box, rows[rows >= len(tracked)] - len(tracked), axis=0), frame.time
            )
        return candidates if len(rows) == len(candidates) else candidates[rows]

    def _infer_poses(
        self, frame: Frame, predicted: Poses, detections: Detections, is_flipped: BoolArray
    ) -> tuple[Poses, CropSnapshots]:
        """Return a row for each of `predicted`, and then for each of `detections`."""
        options = self.options
        person_boxes = predicted.compute_boxes(frame.size, self._state.tracking_config.crop_confidence)
        priors = predicted if options.carry else Poses.create_zeros(len(predicted))
        if len(detections):
            person_boxes = np.concatenate([person_boxes, detections.box])
            priors = Poses.concatenate([priors, Poses.create_zeros(len(detections))])
        snapshots = CropSnapshots.take(frame, person_boxes)  # while the frame is in the CPU's cache
        poses = self.models.pose_estimator.estimate_poses(
            frame.rgb, person_boxes, priors, options.iterations, options.follow, is_flipped
        )
        return poses, snapshots


def postprocess_poses(
    frame: Frame, crop_states: CropState, state: SequenceState, options: Options, refiner: Refiner | None
) -> Result:
    """The second half of the pipeline, which `poseloop lift` shares. `state` has been advanced to `frame`."""
    poses, tracks, elapsed_s = crop_states.poses, state.tracks, state.elapsed_s
    person_boxes, focal_px = poses.compute_boxes(frame.size), options.get_focal_px(frame.size)

    # 5. Match the poses to tracks by position, size and color. An unmatched pose gets a new identity.
    observed = AssociationState.create(person_boxes, measure_colors(frame, poses.xy), frame.time)
    matches = match_tracks(observed, tracks.association, state.association_config)
    previous = gather_states(tracks.association, matches, observed)
    association = update_association(observed, previous, person_boxes, state.association_config)
    ids = state.assign_ids(matches)
    # The filters restart for anyone who was not in the previous frame.
    filter_rows = np.where(np.append(tracks.is_active, False)[matches], matches, -1)

    # 6. Refine the 3D pose against the 2D pose, with its perspective removed. A frame in which every pose
    # was propagated keeps the last corrections.
    localizer, refiner_state = RootLocalizer(person_boxes, frame.size, focal_px), RefinerState.create(poses)
    if refiner and (crop_states.is_propagated & (filter_rows >= 0)).all():
        refiner_state = tracks.refiner[filter_rows]
    elif refiner:
        refiner_state = RefinerState(
            refiner.refine_xyz(poses, localizer.project_orthographic(poses)) - poses.xyz
        )
    xyz = poses.xyz + refiner_state.correction
    poses = replace(poses, xy=skeleton.fill_midpoints(poses.xy), xyz=skeleton.fill_midpoints(xyz))

    # 7. Undo brief left-right swaps and the alternating views' jitter, and hold the bone lengths.
    side_swap, bone_length = SideSwapState.create(poses), BoneLengthState.create(poses)
    flip_bias = FlipBiasState.create(poses, crop_states.is_flipped)
    if options.smooth:
        side_swap = gather_states(tracks.side_swap, filter_rows, side_swap)
        poses, side_swap = correct_side_swaps(poses, side_swap, elapsed_s, _SMOOTHING)
        flip_bias = gather_states(tracks.flip_bias, filter_rows, flip_bias)
        poses, flip_bias = cancel_flip_bias(
            poses, crop_states.is_flipped, flip_bias, _SMOOTHING.flip_bias_rate
        )
        bone_length = gather_states(tracks.bone_length, filter_rows, bone_length)
        poses, bone_length = stabilize_bone_lengths(poses, bone_length, elapsed_s, _SMOOTHING)

    # 8. Position each person in the camera frame, and smooth their motion with a One Euro filter.
    people = People(
        ids, poses.score, person_boxes, poses.xy, localizer.to_camera_frame(poses), poses.confidence
    )
    smoothing = SmoothingState.create(people)
    if options.smooth:
        smoothing = gather_states(tracks.smoothing, filter_rows, smoothing)
        people, smoothing = smooth_people(people, smoothing, poses.pixels_per_meter, elapsed_s, _SMOOTHING)

    # 9. Update the floor, draw planted feet to it, and keep every joint above it.
    floor = state.floor_estimator.update_floor(people, frame, focal_px)
    contact = FloorContactState.create(people)
    if options.smooth and not frame.is_still_image:
        contact = gather_states(tracks.floor_contact, filter_rows, contact)
        people, contact = apply_floor_contact(people, smoothing.velocity, contact, floor, elapsed_s)

    # 10. Store every stage's state in the one table.
    is_active = np.ones(len(ids), bool)
    state.store_tracks(
        Tracks(
            ids,
            is_active,
            crop_states,
            association,
            refiner_state,
            side_swap,
            flip_bias,
            bone_length,
            smoothing,
            contact,
        ),
        matches,
    )
    return Result(frame, people, focal_px, floor, state.segment)


def track(source: str | int | PathLike[str], options: Options | None = None) -> Iterator[Result]:
    """Yield a result for every frame of a file, or for the newest frames of a camera or a stream."""
    pipeline = Pipeline(options)
    with open_source(source, pipeline.options.fps, pipeline.options.rotate) as opened:
        if opened.warning:
            _log.warning("%s", opened.warning)
        with closing(opened.prefetch_frames()) as frames:
            yield from map(pipeline.process_frame, frames)
