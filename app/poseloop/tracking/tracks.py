"""The one table of per-person state."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from poseloop.core.array_table import ArrayTable
from poseloop.core.poses import Poses
from poseloop.core.types import BoolArray, IntArray, People
from poseloop.inference.refiner import RefinerState
from poseloop.postprocessing.bone_length import BoneLengthState
from poseloop.postprocessing.flip_bias import FlipBiasState
from poseloop.postprocessing.floor_contact import FloorContactState
from poseloop.postprocessing.side_swap import SideSwapState
from poseloop.postprocessing.smoothing import SmoothingState
from poseloop.tracking.association import AssociationState
from poseloop.tracking.crop_tracking import CropState


@dataclass(frozen=True, eq=False)
class Tracks(ArrayTable):
    """A row for each identity, with each stage's state. The stages themselves are functions.

    `is_active` marks the people in the previous frame. The others are lost, and keep their last state.
    """

    id: IntArray
    is_active: BoolArray
    crop: CropState
    association: AssociationState
    refiner: RefinerState
    side_swap: SideSwapState
    flip_bias: FlipBiasState
    bone_length: BoneLengthState
    smoothing: SmoothingState
    floor_contact: FloorContactState

    @classmethod
    def create_empty(cls) -> Self:
        poses, people = Poses.create_zeros(), People.create_empty()
        return cls(
            people.id,
            np.zeros(0, bool),
            CropState.create(poses, 0),
            AssociationState.create(people.box, np.zeros((0, 2, 3), np.float32), 0),
            RefinerState.create(poses),
            SideSwapState.create(poses),
            FlipBiasState.create(poses, np.zeros(0, bool)),
            BoneLengthState.create(poses),
            SmoothingState.create(people),
            FloorContactState.create(people),
        )


def gather_states[T: ArrayTable](states: T, rows: IntArray, initial: T) -> T:
    """Return the `rows` of `states`, with the row of `initial` wherever `rows` is -1."""
    row_list = rows.tolist()
    if row_list == list(range(len(states))):
        return states
    if -1 not in row_list:
        return states[rows]
    return states.concatenate([states, initial])[
        np.where(rows >= 0, rows, len(states) + np.arange(len(rows)))
    ]
