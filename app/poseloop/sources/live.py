"""A camera or a stream, captured on its own thread. Only the newest frame is kept, and it reconnects."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

from poseloop.core.errors import PoseloopError
from poseloop.core.monotonic_clock import MonotonicClock
from poseloop.core.types import Frame, Image
from poseloop.sources.base import Source

Connection = Generator[tuple[float | None, Image]]
"""Images, with the device's own timestamps if it has any. It ends by raising `PoseloopError`."""

_RECONNECT_DELAY_S = 0.5
_MAX_CLOCK_DRIFT_S = 2.0

_log = logging.getLogger(__name__)


class LiveSource(Source):
    """`error_message` says why no frames arrive, and is `None` while they do."""

    def __init__(self, name: str, connect: Callable[[], Connection], is_camera: bool = False) -> None:
        self.name, self.is_camera = name, is_camera
        self.error_message: str | None = None
        self._connect = connect
        self._changed = threading.Condition()
        self._newest: tuple[float, Image, float] | None = None
        self._frame_count, self._started_at, self._clock = 0, 0.0, MonotonicClock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._capture_frames, name="capture", daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[Frame]:
        """Wait through any outage, but raise if the source has never delivered a frame."""
        while not self._closed.is_set():
            if frame := self.wait_for_frame(timeout_s=0.1):
                yield frame
            elif self.error_message and not self._frame_count:
                raise PoseloopError(self.error_message)

    def wait_for_frame(self, timeout_s: float) -> Frame | None:
        """Return the newest frame not yet returned, or `None` after `timeout_s`."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest is not None, timeout_s)
            newest, self._newest = self._newest, None
        if newest is None:
            return None
        timestamp, rgb, received_at = newest
        self._frame_count += 1
        return Frame(rgb, self._frame_count - 1, timestamp, received_at=received_at)

    def stop(self) -> None:
        """End the iteration. Any thread may call this."""
        self._closed.set()

    def close(self) -> None:
        self.stop()
        self._thread.join(1)  # a stalled read may take longer to notice, and is left to it

    def _capture_frames(self) -> None:
        while not self._closed.is_set():
            try:
                with closing(self._connect()) as connection:
                    self._receive_frames(connection)
            except Exception as error:  # whatever a driver raises, the thread must live to reconnect
                # The text of another library's error may hold the URL's password.
                is_expected = isinstance(error, PoseloopError)
                message = str(error) if is_expected else f"{self.name}: it failed with {type(error).__name__}"
                if self._started_at and not self.error_message and not self._closed.is_set():
                    _log.warning("%s; reconnecting", message)
                self.error_message = message
            self._closed.wait(_RECONNECT_DELAY_S)

    def _receive_frames(self, connection: Connection) -> None:
        offset_s = -float("inf")
        for timestamp, rgb in connection:
            if self._closed.is_set():
                return
            self._started_at = self._started_at or time.monotonic()
            wall_time = time.monotonic() - self._started_at
            # The device's clock is steadier than ours, but restarts and jumps.
            if timestamp is not None and abs(timestamp + offset_s - wall_time) > _MAX_CLOCK_DRIFT_S:
                offset_s = wall_time - timestamp
            frame_time = self._clock.convert_timestamp(
                wall_time if timestamp is None else timestamp + offset_s
            )
            with self._changed:
                self._newest, self.error_message = (frame_time, rgb, time.monotonic()), None
                self._changed.notify()


def reject_frame_rate(name: str, fps: float | None) -> None:
    if fps:
        raise PoseloopError(f"{name}: fps applies to videos and images, and this source is live")
