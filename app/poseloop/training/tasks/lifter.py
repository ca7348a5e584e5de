"""Trains the lifter on motion capture from random cameras, with noise and missing joints."""

from torch import Tensor

from poseloop.core import skeleton
from poseloop.training.networks.lifter import Lifter
from poseloop.training.synthetic.cameras import SkeletonSampler
from poseloop.training.tensors import BatchRandom
from poseloop.training.trainer import Task

# Joints that are missing together, and how often. The first are those beyond COCO's.
_MISSING_GROUPS = (
    (skeleton.get_indices("head_top", "heel", "toe", "hand"), 0.6),
    (skeleton.get_indices("nose", "eye", "ear", "heel", "toe", "hand"), 0.12),
    (skeleton.get_indices("knee", "ankle", "heel", "toe"), 0.2),
    (skeleton.get_indices("pelvis", "spine", "hip", "knee", "ankle", "heel", "toe"), 0.08),
)


class LifterTask(Task):
    network: Lifter
    batch_size = 512
    learning_rate = 2e-3

    def __init__(self, network: Lifter, skeletons: SkeletonSampler) -> None:
        self.network, self._skeletons = network, skeletons

    def compute_losses(self) -> dict[str, Tensor]:
        random = BatchRandom(self.batch_size, self._skeletons.device)
        xy, xyz, _ = self._skeletons.sample_views(self.batch_size)
        xy = xy + random.normal(0, 1, skeleton.JOINT_COUNT, 2) * random.uniform(0.008, 0.03, 1, 1)
        is_known = ~random.bernoulli(random.uniform(0, 0.2, 1), skeleton.JOINT_COUNT)
        for joints, probability in _MISSING_GROUPS:
            is_known[:, joints] &= ~random.bernoulli(probability, 1)
        return {"3d": 10 * (self.network(xy, is_known.float()) - xyz).norm(dim=-1).mean()}
