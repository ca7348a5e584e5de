"""Trains the refiner against true 3D, with the view-invariant discriminator.

Its inputs are motion capture with the pose network's errors on new renders added. As at run time, the 2D has
its perspective removed by the estimated depths and a guessed focal length.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F
from tqdm import trange

from poseloop.core import skeleton
from poseloop.training.networks.lifter import center_points, compute_spread
from poseloop.training.networks.refiner import DEFAULT_ANATOMY, Refiner, compute_refiner_features
from poseloop.training.sampling.pose_sampler import PoseSampler
from poseloop.training.synthetic.cameras import SkeletonSampler, compute_relative_depths
from poseloop.training.tensors import BatchRandom, TensorTable, create_rotations_2d
from poseloop.training.trainer import Task

_ADVERSARIAL_WEIGHT = 0.001
_TRACKED_FRACTION = 0.65  # the least confident predictions have gross errors, which tracking removes
# Photos teach the pose network x and y, so on real footage only its depth is worse than on renders.
_PLANAR_ERROR_SCALE, _DEPTH_ERROR_SCALE = 0.65, 1.4
_FOCAL_LOG_STD = 0.3


@dataclass(frozen=True, eq=False)
class PredictionErrors(TensorTable):
    """The pose network's errors and confidence. The 2D error is in metres at the person."""

    xyz_error: Tensor
    xy_error: Tensor
    confidence: Tensor

    def sample_mixtures(self, random: BatchRandom) -> PredictionErrors:
        """Blend random pairs, and rotate them in the image. Otherwise the confidences identify each error."""
        first, second = (
            self[torch.randint(len(self), (random.count,), device=random.device)] for _ in range(2)
        )
        angle, roll = random.uniform(0, math.tau, 1, 1), create_rotations_2d(random.uniform(0, math.tau))
        xyz = first.xyz_error * angle.cos() + second.xyz_error * angle.sin()
        xy = first.xy_error * angle.cos() + second.xy_error * angle.sin()
        confidence = first.confidence.lerp(second.confidence, angle[..., 0].sin() ** 2)
        confidence = confidence + random.normal(0, 0.05, skeleton.JOINT_COUNT)
        return PredictionErrors(
            torch.cat([xyz[..., :2] @ roll, xyz[..., 2:]], -1), xy @ roll, confidence.clamp(0, 1)
        )


@torch.no_grad()
def collect_predictions(network: nn.Module, sampler: PoseSampler, count: int) -> PredictionErrors:
    """Run two passes on `count` crops of a `sampler` that gives only exact 3D; keep the confident ones."""
    network, tables = network.to(sampler.photos.device).eval(), []
    batch_size = min(count, 512 if sampler.photos.device.type == "cuda" else 32)
    for _ in trange(0, count, batch_size, desc="collecting errors", disable=None):
        batch = sampler.sample_batch(batch_size)
        uv, xyz, confidence, _ = network(batch.crops, torch.zeros_like(batch.priors))
        uv, xyz, confidence, _ = network(batch.crops, torch.cat([uv, xyz, confidence[..., None]], -1))
        true_uv, true_xyz, ones = batch.targets.uv, batch.targets.xyz, torch.ones_like(confidence)
        metres_per_uv = compute_spread(center_points(true_xyz[..., :2], ones), ones) / compute_spread(
            center_points(true_uv, ones), ones
        )
        tables.append(PredictionErrors(xyz - true_xyz, (uv - true_uv) * metres_per_uv, confidence))
    errors = PredictionErrors.concatenate(tables)
    confidence = errors.confidence[:, skeleton.LIMB_JOINTS].mean(1)
    return errors[confidence.topk(math.ceil(_TRACKED_FRACTION * len(errors))).indices]


class RefinerTask(Task):
    network: Refiner
    batch_size = 512
    learning_rate = 1.5e-3

    def __init__(self, network: Refiner, errors: PredictionErrors, skeletons: SkeletonSampler) -> None:
        self.network, self._errors, self._skeletons = network, errors, skeletons

    def compute_losses(self) -> dict[str, Tensor]:
        random = BatchRandom(self.batch_size, self._skeletons.device)
        errors = self._errors.sample_mixtures(random)
        true_xy, truth, distance_m = self._skeletons.sample_views(random.count)
        # Real footage is easier or harder than renders, and its scale and depth are biased.
        error_scale = random.uniform(0.5, 1.3, 1, 1) * random.constant(
            _PLANAR_ERROR_SCALE, _PLANAR_ERROR_SCALE, _DEPTH_ERROR_SCALE
        )
        depth_scale = F.pad(random.uniform(0.9, 1.15, 1, 1), (2, 0), value=1)
        xyz = truth * depth_scale * random.uniform(0.92, 1.02, 1, 1) + errors.xyz_error * error_scale
        # New noise makes the refiner smooth, so that it does not add jitter.
        xyz = xyz + random.normal(0, 0.012, skeleton.JOINT_COUNT, 3)
        xy = (
            true_xy
            + errors.xy_error * error_scale[..., :2]
            + random.normal(0, 0.012, skeleton.JOINT_COUNT, 2)
        )
        xy = xy * compute_relative_depths(xyz, distance_m * random.normal(0, _FOCAL_LOG_STD, 1, 1).exp())

        stages = self.network.run_stages(xyz, compute_refiner_features(xyz, xy, errors.confidence))
        weights = 0.2 + errors.confidence
        global_m, local_m = (
            (center_points(pose - truth, weights).norm(dim=-1) * weights).mean() for pose in stages
        )
        adversarial = compute_adversarial_losses(
            self.network.discriminator, *map(DEFAULT_ANATOMY.to_canonical, (truth, stages[-1]))
        )
        return {"global": 5 * global_m, "local": 10 * local_m} | adversarial


def compute_adversarial_losses(discriminator: nn.Module, real: Tensor, fake: Tensor) -> dict[str, Tensor]:
    """The paper's eq. 4, with its weight, and eq. 5. Each moves only its own side's weights."""
    # Blurred, or the discriminator wins on details as fine as a midpoint, and its loss takes over.
    real, fake = (pose + 0.02 * torch.randn_like(pose) for pose in (real, fake))
    fake_logits = functional_call(
        discriminator, {name: p.detach() for name, p in discriminator.named_parameters()}, fake
    )
    return {
        "generator": _ADVERSARIAL_WEIGHT * F.softplus(-fake_logits).mean(),
        "discriminator": F.softplus(-discriminator(real)).mean()
        + F.softplus(discriminator(fake.detach())).mean(),
    }
