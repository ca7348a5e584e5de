"""Times the pipeline on tiled clips, and MediaPipe Full on the same decoded frames.

Each clip shows one person. PYTHON is an environment of its own with mediapipe==0.10.21.
"""

import argparse
import itertools
import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from poseloop import Frame, Options, Pipeline
from poseloop.core.image_ops import fit_size, resize_image
from poseloop.core.types import Image
from poseloop.evaluation.benchmark import HEADING, Timing, choose_grid, measure_pipeline, tile_images
from poseloop.sources import open_source

RATE = 30
SIZES = {"480p": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
SMALLEST_TILE_PX = 150  # below this, nobody could be found


def load_ping_pong_frames(clip: Path, count: int) -> list[Image]:
    with open_source(clip) as source:
        frames = [
            resize_image(frame.rgb, fit_size(frame.size, (640, 480)))
            for frame in itertools.islice(source, count)
        ]
    return list(itertools.islice(itertools.cycle(frames + frames[::-1]), count))


def tile_clips(clips: list[list[Image]], size: tuple[int, int]) -> list[Frame]:
    indexed_images = enumerate(zip(*clips, strict=True))
    return [Frame(tile_images(images, size), index, index / RATE) for index, images in indexed_images]


def measure_mediapipe(python: str, clips: list[list[Image]], people: int, size: tuple[int, int]) -> Timing:
    """Each of its instances gets its own tile, at the size that it has in our frame."""
    with tempfile.TemporaryDirectory() as directory:
        np.save(
            path := Path(directory, "clips.npy"),
            [[resize_image(rgb, size) for rgb in clip] for clip in clips[:people]],
        )
        command = [python, str(Path(__file__).with_name("peer.py")), str(path), str(people)]
        return Timing(*json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL)))


def measure_fastest_runs(
    clips: list[list[Image]],
    size: tuple[int, int],
    variants: dict[str, Options],
    peer: str | None,
    run_count: int,
) -> dict[str, Timing]:
    """The variants and MediaPipe alternate, so that a change in load affects all."""
    frames, runs = tile_clips(clips, size), defaultdict(list)
    _, tile = choose_grid(clips[0][0].shape, len(clips), size)
    for _ in range(run_count):
        for title, options in variants.items():
            runs[title].append(measure_pipeline(Pipeline(options), frames))
        if peer:
            runs["MediaPipe"].append(measure_mediapipe(peer, clips, len(clips), tile))
    return {title: min(timings, key=lambda timing: sum(timing.seconds)) for title, timings in runs.items()}


def join_timings(timings: list[Timing]) -> Timing:
    return Timing(
        [seconds for timing in timings for seconds in timing.seconds],
        float(np.mean([timing.mean_person_count for timing in timings])),
        np.sum([timing.stage_seconds for timing in timings], axis=0).tolist(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--people", nargs="+", type=int, default=[1, 2, 4, 8, 16, 128])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--frames", type=int, default=120)
    parser.add_argument("--runs", type=int, default=3, help="of each clip; the fastest counts")
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--paper", action="store_true", help="also time the papers' pipeline in float32")
    arguments = parser.parse_args()
    clips = [load_ping_pong_frames(clip, arguments.frames) for clip in arguments.clips]
    variants = {"poseloop": Options(device="cpu")}
    if arguments.paper:
        variants["--paper --float"] = Options(device="cpu", int8=False).paper()
    print(HEADING)
    for name, people in itertools.product(arguments.sizes, arguments.people):
        _, tile = choose_grid(clips[0][0].shape, people, SIZES[name])
        if tile[1] < SMALLEST_TILE_PX:
            continue
        # One person is timed on every clip in turn.
        groups = [[clip] for clip in clips] if people == 1 else [(clips * people)[:people]]
        results = [
            measure_fastest_runs(group, SIZES[name], variants, arguments.peer, arguments.runs)
            for group in groups
        ]
        for title in results[0]:
            timing = join_timings([result[title] for result in results])
            print(timing.format_row(f"{name} {people} {title}"), flush=True)


if __name__ == "__main__":
    main()
