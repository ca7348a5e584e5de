"""Builds the renderer's assets from the Anny body model and motion capture."""

from dataclasses import replace

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from poseloop.core import skeleton
from poseloop.core.types import FloatArray
from poseloop.training.data.rarity import compute_rarity
from poseloop.training.synthetic import body_model, poses
from poseloop.training.synthetic.assets import BodyAssets

_CAPTURED_FRACTION = 0.58  # the other poses have procedural limbs
_DESK_FRACTION = 0.2  # of the procedural poses


def generate_body_assets(
    captures: FloatArray, body_count: int = 128, pose_count: int = 280_000
) -> BodyAssets:
    """`captures` are (N, 17, 3, 3) retargeted poses. Rare ones are drawn more often, as most are walks."""
    rng = np.random.default_rng(0)
    bodies, (faces, skin_weights) = body_model.sample_bodies(rng, body_count), body_model.load_mesh()
    weights = _compute_pose_rarity(captures, bodies).clip(0.4, 3) ** 1.4
    captured_count = round(_CAPTURED_FRACTION * pose_count)
    captured = captures[rng.choice(len(captures), captured_count, p=weights / weights.sum())]
    procedural, is_at_desk = poses.sample_varied_poses(
        rng, captured, pose_count - captured_count, _DESK_FRACTION
    )
    rotations = Rotation.from_matrix(np.concatenate([captured, procedural]).reshape(-1, 3, 3))
    return BodyAssets(
        vertices=bodies.vertices.astype(np.float16),
        pivots=bodies.pivots,
        joints=bodies.joints,
        is_male=bodies.is_male,
        faces=faces.astype(np.int64),
        skin_weights=skin_weights,
        segment_names=list(body_model.SEGMENTS),
        segment_parents=body_model.PARENTS,
        joint_segments=body_model.JOINT_SEGMENTS,
        rotation_vectors=rotations.as_rotvec().reshape(pose_count, -1, 3).astype(np.float16),
        is_at_desk=np.concatenate([np.zeros(captured_count, bool), is_at_desk]),
    )


def select_natural_poses(assets: BodyAssets) -> BodyAssets:
    """Keep the captured poses and those at a desk. The other procedural ones would weaken a pose prior."""
    is_kept = assets.is_at_desk.copy()
    is_kept[: round(_CAPTURED_FRACTION * len(is_kept))] = True
    return replace(
        assets, rotation_vectors=assets.rotation_vectors[is_kept], is_at_desk=assets.is_at_desk[is_kept]
    )


def _compute_pose_rarity(captures: FloatArray, bodies: body_model.Bodies) -> FloatArray:
    """Rarity of the limb joints' positions, with the heading removed."""
    joints = body_model.compute_posed_joints(captures, bodies.pivots[0], bodies.joints[0])
    left_hip, right_hip = joints[:, skeleton.get_indices("hip")].swapaxes(0, 1)
    hip_axis = left_hip - right_hip
    heading = Rotation.from_euler("y", np.arctan2(hip_axis[:, 2], hip_axis[:, 0])[:, None]).as_matrix()
    limbs = (joints[:, skeleton.LIMB_JOINTS] - joints[:, skeleton.PELVIS, None]) @ heading.mT
    return compute_rarity(torch.tensor(limbs, dtype=torch.float32).flatten(1)).double().numpy()
