"""The shipped models on real footage. Each bound is just outside the value measured on the same subset."""

import itertools
import json

import pytest

import poseloop
from poseloop import Options
from poseloop.evaluation import evaluators

BOUNDS = {
    "lsp": {"PCK": (86.3, 100)},
    "coco": {"PCK": (64, 100), "OKS AP": (27, 100)},
    "upper-body": {"PCK": (98.6, 100)},
    "parkour": {"PA-MPJPE, mm": (0, 87), "% of frames found": (99, 100)},
    "balance": {
        "root-relative MPJPE, mm": (0, 103),
        "% position error": (0, 6.2),
        "degrees floor error": (0, 3),
    },
    "street": {"IDF1": (74.5, 100)},
    "home": {
        "% of frames with a person": (95, 100),
        "% of frames with more than one person": (0, 1),
        "identities a clip": (1, 1.2),
    },
    "webcam": {"% of frames with one person": (100, 100), "identities a clip": (1, 1)},
    "still": {"mm a frame": (0, 0.14)},
    "room": {"empty frames with a person": (0, 0)},
}
_MOTION_BOUNDS = {
    "% of frames with a joint 10 cm under the floor": (0, 0.5),
    "hip turns of over 90 degrees in a frame": (0, 0),
}
ANALYSIS_BOUNDS = {
    "balance": {"root-relative MPJPE, mm": (0, 99)},
    "sport": _MOTION_BOUNDS | {"identities a clip": (2, 2)},
    "home": _MOTION_BOUNDS
    | {
        "cm a planted toe slides": (0, 1),
        "cm the lowest foot is off the floor": (0, 1),
        "degrees of knee flexion when standing": (0, 7),
    },
}


def create_subset(directory, output_directory, stride):
    """Link every `stride`-th image of a dataset, with its labels."""
    labels = json.loads((directory / "labels.json").read_text())
    names = {image["id"]: image["file_name"] for image in labels["images"][::stride]}
    labels["annotations"] = [person for person in labels["annotations"] if person["image_id"] in names]
    (output_directory / "labels.json").write_text(json.dumps(labels))
    (output_directory / "images").mkdir()
    for name in names.values():
        (output_directory / "images" / name).symlink_to(directory / "images" / name)
    return output_directory


def track_first_frames(clip, options):
    return itertools.islice(poseloop.track(clip, options), 200)


@pytest.mark.parametrize("name", BOUNDS)
def test_metrics_are_within_bounds(evaluation_directory, name, tmp_path):
    directory = evaluation_directory / name
    if name == "lsp":
        directory = create_subset(directory, tmp_path, 5)
    metrics = evaluators.EVALUATORS[name](
        directory, Options(device="cpu"), *([track_first_frames] * (name == "street"))
    )
    for metric, (lowest, highest) in BOUNDS[name].items():
        assert lowest <= metrics[metric] <= highest, metrics


@pytest.mark.parametrize("name", ANALYSIS_BOUNDS)
def test_analysis_metrics_are_within_bounds(evaluation_directory, name):
    metrics = evaluators.ANALYSIS_EVALUATORS[name](evaluation_directory / name, Options(device="cpu"))
    for metric, (lowest, highest) in ANALYSIS_BOUNDS[name].items():
        assert lowest <= metrics[metric] <= highest, metrics


def test_paper_mode_finds_pedestrians(evaluation_directory):
    counts = [
        len(result.people)
        for result in poseloop.track(evaluation_directory / "street/TUD-Campus.mp4", Options().paper())
    ]
    assert sum(counts) > 1.5 * len(counts)


def test_evaluate_prints_line_per_metric(evaluation_directory, cli):
    status, output, _ = cli("evaluate", evaluation_directory, "still")
    assert status == 0
    assert output.startswith("still")
    assert output.endswith("mm a frame\n")
