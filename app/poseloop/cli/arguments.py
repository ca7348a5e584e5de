"""Arguments and argument types that several commands share."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace, _SubParsersAction
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from poseloop.core.options import DEFAULT_FIELD_OF_VIEW, Options

type Subparsers = _SubParsersAction[Any]

SOURCE_HELP = (
    "a camera's number or name, an rtsp:// or http(s):// URL, a video, an image or a directory of images"
)


def add_command(
    subparsers: Subparsers, name: str, handler: Callable[[Namespace], int | None], description: str
) -> ArgumentParser:
    """`handler` returns the exit status, or `None` for 0."""
    parser: ArgumentParser = subparsers.add_parser(name, help=description, description=description)
    parser.set_defaults(handler=handler)
    return parser


def add_pipeline_arguments(parser: ArgumentParser, with_estimation: bool = True) -> None:
    """Each `dest` is a field of `Options`. Without `with_estimation`, add only those of post-processing."""
    add_argument = parser.add_argument_group("pipeline", argument_default=SUPPRESS).add_argument
    if with_estimation:
        add_argument(
            "--quality",
            choices=("fast", "accurate"),
            help="the CSE-ResNet (default), or a transformer that you trained, from --models",
        )
        add_argument("--detector", choices=("learned", "hog"), help="default: learned")
        add_argument("--iterations", type=int, metavar="N", help="feedback iterations (default: 2)")
        add_argument(
            "--no-carry",
            dest="carry",
            action="store_false",
            help="use neither a prior nor optical flow from the last frame",
        )
        add_argument(
            "--paper", action="store_true", help="the papers' pipeline: HOG and three passes on every frame"
        )
        add_argument("--float", dest="int8", action="store_false", help="use float32, not int8, on the CPU")
        add_argument("--rotate", type=int, choices=(90, 180, 270), help="rotate the frames clockwise")
    add_argument("--fps", type=float, metavar="N", help="the capture rate; it makes images a video's frames")
    add_argument("--no-refine", dest="refine", action="store_false", help="skip the view-invariant refiner")
    add_argument("--no-smooth", dest="smooth", action="store_false", help="leave motion unfiltered")
    if with_estimation:
        add_argument(
            "--device", choices=("auto", "cpu", "cuda"), help="default: a GPU if one works, else the CPU"
        )
    else:
        add_argument("--device", choices=("auto", "cpu"), help="these models always run on the CPU")
    add_argument("--focal", dest="focal_px", type=float, metavar="PIXELS", help="the camera's focal length")
    field_of_view_help = f"or its field of view across the longer side (default: {DEFAULT_FIELD_OF_VIEW:g})"
    add_argument("--fov", dest="field_of_view", type=float, metavar="DEGREES", help=field_of_view_help)
    add_argument("--models", type=Path, metavar="DIR", help="ONNX models to use in place of the bundled ones")


def get_explicit_fields(arguments: Namespace, dataclass: type) -> dict[str, Any]:
    """Return the fields of `dataclass` that the command line set."""
    return {
        field.name: getattr(arguments, field.name) for field in fields(dataclass) if field.name in arguments
    }


def build_options(arguments: Namespace) -> Options:
    return replace(
        Options().paper() if "paper" in arguments else Options(), **get_explicit_fields(arguments, Options)
    )


def parse_positive_int(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected an integer of 1 or more, got {text}")
    return int(text)


def parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d*)[xX]([1-9]\d*)", text)):
        raise ArgumentTypeError(f"expected a size such as 1280x720, got {text}")
    return int(match[1]), int(match[2])
