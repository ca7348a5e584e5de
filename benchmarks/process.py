"""Times `poseloop run` and MediaPipe Full as whole processes, from a video file to a JSON Lines file.

The video is the clips, one after another. PYTHON is an environment of its own with mediapipe==0.10.21.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from speed import RATE, load_ping_pong_frames


def write_video(clips: list[Path], frame_count: int, path: Path) -> None:
    """The clips must have one size. Needs ffmpeg."""
    frames = np.concatenate([load_ping_pong_frames(clip, frame_count // len(clips)) for clip in clips])
    _, height, width, _ = frames.shape
    raw_options = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", str(RATE)]
    command = ["ffmpeg", "-v", "error", *raw_options, "-i", "-", "-pix_fmt", "yuv420p", str(path)]
    subprocess.run(command, input=frames.tobytes(), check=True)


def measure_seconds(command: list[str | Path]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--peer", metavar="PYTHON", required=True)
    parser.add_argument("--frames", type=int, default=1800)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        video_path, output_path = Path(directory, "clips.mp4"), Path(directory, "poses.jsonl")
        write_video(arguments.clips, arguments.frames, video_path)
        commands = (
            [sys.executable, "-m", "poseloop", "run", video_path, "--out", output_path, "--force"],
            [arguments.peer, Path(__file__).with_name("peer_process.py"), video_path, output_path],
        )
        runs = [[measure_seconds(command) for command in commands] for _ in range(arguments.runs)]
    ours_s, peer_s = map(statistics.median, zip(*runs, strict=True))
    print(f"poseloop {ours_s:.1f} s, MediaPipe {peer_s:.1f} s: {peer_s / ours_s:.1f}x")


if __name__ == "__main__":
    main()
