"""Times the window on a simulated 720p camera at 30 frames a second: launch, drops, latency and memory.

It needs a display, such as xvfb-run's, and Linux's /proc.
"""

import argparse
import itertools
import math
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from poseloop import Options
from poseloop.core.resources import DEMO_CLIP
from poseloop.evaluation.benchmark import tile_images
from poseloop.recording import media
from poseloop.sources import LiveSource, open_source
from poseloop.sources.live import Connection
from poseloop.ui.application import create_application
from poseloop.ui.playback.messages import PlaybackState

RATE = 30
DANCER_COUNT = 4  # side by side in the demo


def get_process_age_s() -> float:
    """Of this process, so that Python's own start counts."""
    ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")


def get_memory_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def write_jpeg_frames(directory: Path, person_count: int) -> list[Path]:
    """The demo as JPEG files, forward and then backward, since a camera's image has no cuts."""
    with open_source(DEMO_CLIP) as clip:
        for frame in clip:
            dancers = frame.rgb[:, : frame.size[0] * person_count // DANCER_COUNT]
            tiles = [dancers] * math.ceil(person_count / DANCER_COUNT)
            bgr = cv2.cvtColor(tile_images(tiles, (1280, 720)), cv2.COLOR_RGB2BGR)
            cv2.imwrite(directory / f"{frame.index:04}.jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])
    files = sorted(directory.glob("*.jpg"))
    return files + files[::-1]


def simulate_camera(files: list[Path]) -> Connection:
    """It sends JPEG, as a webcam does, and each is decoded once it is due."""
    start = time.monotonic()
    for index, file in enumerate(itertools.cycle(files)):
        time.sleep(max(start + index / RATE - time.monotonic(), 0))
        yield index / RATE, cv2.cvtColor(cv2.imread(file), cv2.COLOR_BGR2RGB)


def main(directory: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, choices=(1, 2, 4, 8, 16), default=4)
    parser.add_argument("--seconds", type=int, default=20)
    arguments = parser.parse_args()
    setup_start = time.monotonic()
    files = write_jpeg_frames(directory, arguments.people)
    setup_s = time.monotonic() - setup_start
    media.open_source = lambda *_: LiveSource("camera", lambda: simulate_camera(files))
    app = create_application()
    from PyQt6.QtCore import QEvent, QObject, Qt, QTimer

    from poseloop.ui.main_window import MainWindow

    window = MainWindow(Options(device="cpu"))
    # Preallocated, so that the measurements do not add to the memory that they measure.
    latencies_ms, memory = np.full((2, (arguments.seconds + 60) * RATE), np.nan)
    close_timer = QTimer(timerType=Qt.TimerType.PreciseTimer, timeout=window.close)

    def record_paint(state: PlaybackState) -> None:
        if (result := state.result) and len(result.people):
            frame = round(result.frame.time * RATE)
            if not close_timer.isActive() and window.isVisible():
                print(f"first skeleton {get_process_age_s() - setup_s:.2f} s after launch")
                close_timer.start(1000 * arguments.seconds)
            if np.isnan(memory[frame]):
                latencies_ms[frame] = 1000 * (time.monotonic() - state.received_at)
                memory[frame] = get_memory_mb()

    class PaintFilter(QObject):
        def eventFilter(self, _: QObject | None, event: QEvent | None) -> bool:
            if event and event.type() == QEvent.Type.Paint:
                # Once the paint has reached the screen.
                QTimer.singleShot(0, partial(record_paint, window.presenter.state))
            return False

    window.views.video_view.installEventFilter(PaintFilter(window))
    window.presenter.open_source("camera")
    window.show()
    app.exec()
    shown = np.flatnonzero(np.isfinite(memory))
    steady = shown[shown >= shown[0] + RATE]
    print(f"{np.ptp(steady) + 1 - len(steady)} dropped and {len(steady)} painted after the first second")
    median, worst = np.percentile(latencies_ms[steady], (50, 99))
    print(f"frame to paint {median:.0f} ms, 99th percentile {worst:.0f} ms")
    print("memory by quarters, MB:", *(f"{part.max():.0f}" for part in np.array_split(memory[shown], 4)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = scratch  # not the user's own settings
        main(Path(scratch))
