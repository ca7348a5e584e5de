"""Crops without a person, for the pose network's person score."""

import torch
from torch import Tensor
from torch.nn import functional as F

from poseloop.core import skeleton
from poseloop.training.data.compositing import Layer, sample_layer, to_bytes
from poseloop.training.data.instances import Instances
from poseloop.training.data.photo_bank import PhotoBank
from poseloop.training.networks.detector import STRIDE_PX, Detector
from poseloop.training.tensors import BatchRandom

_MINING_SIZE_PX, _DETECTIONS_PER_IMAGE, _MIN_DETECTION_SCORE = 224, 3, 0.06
_MAX_CPU_MINING_COUNT = 2048  # scenes, drawn anew for each run; all of them take a core twenty minutes
_MIN_WEIGHT = 0.12  # this bounds how often an unlabelled person is drawn as a negative


class HardNegatives:
    """The detectors' false positives and random windows in empty scenes, and isolated knees and ankles.

    Each is drawn in proportion to the person score that the pose network last gave it.
    """

    def __init__(self, photos: PhotoBank, detectors: list[Detector]) -> None:
        self._photos = photos
        mined = [_mine_false_positives(photos, detector) for detector in detectors]
        self.people = Instances.concatenate([*mined, _sample_windows(photos), _sample_limbs(photos)])
        self.weights = torch.full((len(self.people),), 0.5, device=photos.device)

    def load_images(self, indices: Tensor) -> Tensor:
        return self._photos.load_images(indices)

    def update_weights(self, rows: Tensor, person_scores: Tensor) -> None:
        self.weights[rows] = self.weights[rows].lerp(_MIN_WEIGHT + person_scores, 0.5)


@torch.no_grad()
def _mine_false_positives(photos: PhotoBank, detector: Detector) -> Instances:
    detector, tables = detector.to(photos.device).eval(), []
    scenes = photos.empty_images[torch.randperm(len(photos.empty_images), device=photos.device)]
    for indices in scenes[: _MAX_CPU_MINING_COUNT if photos.device.type == "cpu" else None].split(64):
        size = photos.image_size[indices]
        radius = size.amax(1, keepdim=True) / 2
        layer = Layer.create(
            photos.load_images(indices), size, torch.diag_embed(radius.expand(-1, 2)), size / 2
        )
        boxes, scores = detector(to_bytes(sample_layer(layer, _MINING_SIZE_PX)))
        score_map = scores.unflatten(1, (_MINING_SIZE_PX // STRIDE_PX, -1))
        is_peak = score_map == F.max_pool2d(score_map, 5, 1, 2)
        scores, cells = (score_map * is_peak).flatten(1).topk(_DETECTIONS_PER_IMAGE)
        rows, ranks = (scores > _MIN_DETECTION_SCORE).nonzero(as_tuple=True)
        limits = size[rows].repeat(1, 2)
        boxes = (2 * boxes[rows, cells[rows, ranks]] / _MINING_SIZE_PX - 1) * radius[rows] + limits / 2
        tables.append(Instances.create(indices[rows], size[rows], boxes.clamp(min=0).minimum(limits)))
    return Instances.concatenate(tables)


def _sample_windows(photos: PhotoBank) -> Instances:
    random = BatchRandom(len(photos.empty_images), photos.device)
    size = photos.image_size[photos.empty_images]
    center = size * random.uniform(0.25, 0.75, 2)
    radius = size.amax(1, keepdim=True) * random.uniform(0.1, 0.45, 1)
    return Instances.create(photos.empty_images, size, torch.cat([center - radius, center + radius], 1))


def _sample_limbs(photos: PhotoBank) -> Instances:
    """Only from photos of one person, where no one else can be in the crop."""
    people = photos.people[photos.person_counts[photos.people.image] == 1]
    random = BatchRandom(len(people), photos.device)
    center = people.xy[
        torch.arange(len(people), device=photos.device), random.choice(skeleton.get_indices("knee", "ankle"))
    ]
    radius = (center - people.xy[:, skeleton.NECK]).abs().amax(1, keepdim=True) * random.uniform(
        0.22, 0.42, 1
    )
    is_usable = (radius[:, 0] * photos.get_pixel_scale(people.image) > 16) & random.bernoulli(0.3)
    return Instances.create(people.image, people.size, torch.cat([center - radius, center + radius], 1))[
        is_usable
    ]
