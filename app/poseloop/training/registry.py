"""What differs between the models in training and in export."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from poseloop.inference.crops import CROP_PX
from poseloop.training.config import PoseTrainingConfig
from poseloop.training.data.photo_bank import PhotoBank
from poseloop.training.export.quantization import Feed, write_dynamic_int8, write_int8
from poseloop.training.model_files import ModelPaths, load_trained_network
from poseloop.training.networks.cse_resnet import Cascade, CSEResNet
from poseloop.training.networks.detector import Detector
from poseloop.training.networks.lifter import Lifter
from poseloop.training.networks.refiner import Refiner
from poseloop.training.networks.resnet import load_imagenet_backbones
from poseloop.training.networks.transformer import PoseTransformer
from poseloop.training.sampling.hard_negatives import HardNegatives
from poseloop.training.sampling.pose_sampler import PoseSampler
from poseloop.training.sampling.scene_sampler import SceneSampler
from poseloop.training.sampling.training_data import (
    TrainingData,
    prepare_body_assets,
    prepare_exact_photos,
    prepare_photos,
)
from poseloop.training.synthetic.cameras import SkeletonSampler
from poseloop.training.synthetic.generation import select_natural_poses
from poseloop.training.synthetic.render_pool import RenderPool
from poseloop.training.tasks.detector import DetectorTask
from poseloop.training.tasks.lifter import LifterTask
from poseloop.training.tasks.pose import CSEResNetTask, TransformerTask
from poseloop.training.tasks.refiner import RefinerTask, collect_predictions
from poseloop.training.trainer import Task, select_device

_SCENE_PX = 224
# With these, the pose network's errors are a third larger than on the crops that tracking gives.
_UNTRACKED_AUGMENTATIONS = ("rotation", "colour", "cropping", "scaling", "degrading")
_RENDER_COUNTS = {"cpu": 1024, "cuda": 16_384}
_CALIBRATION_RENDER_COUNT, _CALIBRATION_BATCH_COUNT = 32, 24


@dataclass(frozen=True)
class TrainingContext:
    data: TrainingData
    paths: ModelPaths
    config: PoseTrainingConfig
    crop_px: int = CROP_PX


@dataclass(frozen=True)
class ModelSpec:
    """
    create_task:     takes the network.
    load_pretrained: initializes an untrained network.
    write_int8:      takes the network, its float file and the int8 file. Small models have none.
    """

    create_task: Callable[[Any, TrainingContext], Task]
    load_pretrained: Callable[[Any], None] = lambda _: None
    write_int8: Callable[[Any, TrainingContext, Path, Path], None] | None = None


def create_render_pool(data: TrainingData, photos: PhotoBank, reuse_count: float) -> RenderPool:
    size = data.render_count or _RENDER_COUNTS[photos.device.type]
    return RenderPool(prepare_body_assets(data), photos, size, reuse_count)


def sample_calibration_crops(network: nn.Module, data: TrainingData, batch_size: int) -> Iterator[Feed]:
    """Yield training crops, half of them with the network's own prediction as the prior."""
    photos = PhotoBank(prepare_photos(data), torch.device("cpu"))
    renders = RenderPool(prepare_body_assets(data), photos, _CALIBRATION_RENDER_COUNT, math.inf)
    sampler = PoseSampler(
        photos, renders, HardNegatives(photos, []), CROP_PX, exact_fraction=0.13, negative_fraction=0.13
    )
    for _ in range(_CALIBRATION_BATCH_COUNT):
        batch = sampler.sample_batch(batch_size)
        with torch.no_grad():
            uv, xyz, confidence, _ = network.eval()(batch.crops, torch.zeros_like(batch.priors))
        prior = torch.cat([uv, xyz, confidence[..., None]], -1) * (torch.rand(batch_size, 1, 1) < 0.5)
        yield {"crops": batch.crops.numpy(), "prior": prior.numpy()}


def _create_pose_sampler(
    context: TrainingContext,
    crop_px: int,
    fractions: tuple[float, float],
    reuse_count: float,
    with_pseudo_labels: bool,
) -> PoseSampler:
    """`fractions` of each batch are exact 3D and negatives."""
    photos = PhotoBank(prepare_photos(context.data, with_pseudo_labels), select_device())
    detector, exact = load_trained_network("detector", context.paths), prepare_exact_photos(context.data)
    assert isinstance(detector, Detector)
    renders = create_render_pool(context.data, photos, reuse_count)
    negatives = HardNegatives(photos, [detector])
    exact_bank = PhotoBank(exact, photos.device) if exact else None
    return PoseSampler(photos, renders, negatives, crop_px, *fractions, exact_bank, context.config.without)


def _create_cse_resnet_task(network: CSEResNet | Cascade, context: TrainingContext) -> Task:
    fractions = (0.9 if context.config.photos == "none" else 0.27, 0.1)
    return CSEResNetTask(
        network, _create_pose_sampler(context, context.crop_px, fractions, 12, True), context.config
    )


def _create_transformer_task(network: PoseTransformer, context: TrainingContext) -> Task:
    """The teacher does not learn from its own labels."""
    return TransformerTask(network, _create_pose_sampler(context, network.crop_px, (0.4, 0.04), 4, False))


def _create_scene_sampler(data: TrainingData, device: torch.device) -> SceneSampler:
    photos = PhotoBank(prepare_photos(data, with_pseudo_labels=False), device)
    return SceneSampler(photos, create_render_pool(data, photos, 20), _SCENE_PX)


def _create_detector_task(network: Detector, context: TrainingContext) -> Task:
    return DetectorTask(network, _create_scene_sampler(context.data, select_device()), select_device())


def _create_refiner_task(network: Refiner, context: TrainingContext) -> Task:
    photos = PhotoBank(prepare_photos(context.data), select_device())
    assets = select_natural_poses(prepare_body_assets(context.data))
    renders = create_render_pool(context.data, photos, 2)
    sampler = PoseSampler(
        photos,
        renders,
        HardNegatives(photos, []),
        CROP_PX,
        exact_fraction=1,
        negative_fraction=0,
        disabled=_UNTRACKED_AUGMENTATIONS,
    )
    predictions = collect_predictions(
        load_trained_network("pose", context.paths), sampler, 4 * len(renders.people)
    )
    return RefinerTask(network, predictions, SkeletonSampler(assets, select_device()))


def _create_lifter_task(network: Lifter, context: TrainingContext) -> Task:
    return LifterTask(network, SkeletonSampler(prepare_body_assets(context.data), select_device()))


def _write_pose_int8(network: nn.Module, context: TrainingContext, float_path: Path, int8_path: Path) -> None:
    write_int8(float_path, list(sample_calibration_crops(network, context.data, 8)), int8_path)


def _write_detector_int8(_: nn.Module, context: TrainingContext, float_path: Path, int8_path: Path) -> None:
    data = TrainingData(
        context.data.root, context.data.label_paths, context.data.work_directory, _CALIBRATION_RENDER_COUNT
    )
    images, _targets = _create_scene_sampler(data, torch.device("cpu")).sample_batch(64)
    write_int8(float_path, [{"images": image[None]} for image in images.numpy()], int8_path)


def _write_transformer_int8(
    _: nn.Module, _context: TrainingContext, float_path: Path, int8_path: Path
) -> None:
    write_dynamic_int8(float_path, int8_path)


MODELS = {
    "pose": ModelSpec(_create_cse_resnet_task, load_imagenet_backbones, _write_pose_int8),
    "transformer": ModelSpec(_create_transformer_task, PoseTransformer.load_dinov2, _write_transformer_int8),
    "detector": ModelSpec(_create_detector_task, write_int8=_write_detector_int8),
    "refiner": ModelSpec(_create_refiner_task),
    "lifter": ModelSpec(_create_lifter_task),
}
