"""Streams, from real RTSP and HTTP servers on 127.0.0.1."""

import functools
import http.server
import itertools
import json
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import cv2
import pytest

from helpers import factories
from helpers.polling import wait_for
from poseloop import Floor, People, PoseloopError, Recording, Result
from poseloop.sources import LiveSource, Video, open_source, stream

PASSWORD = "s3c#r@t"


@contextmanager
def run_process(*command, **settings):
    with subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL, **settings) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def rtsp(tmp_path):
    """The address of a camera with a password, and a way to publish a clip as its picture."""
    if not (shutil.which("mediamtx") and shutil.which("ffmpeg")):
        pytest.skip("mediamtx and ffmpeg are not both installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    users = [
        {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        {"user": "any", "permissions": [{"action": "publish"}]},
    ]
    settings = {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "authInternalUsers": users,
        "paths": {"cam": {}},
    }
    (tmp_path / "mediamtx.yml").write_text(
        json.dumps(settings | dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False))
    )

    def publish_clip(size, packet_filter="null"):
        clean = factories.write_video(
            tmp_path / "clean.mp4", factories.create_indexed_frames(60, size), options={"g": "5", "bf": "0"}
        )
        clip, ffmpeg = tmp_path / f"{size[0]}.mp4", ("ffmpeg", "-nostdin", "-v", "quiet")
        # Filtered beforehand, since FFmpeg's packet filters stop at the end of the first loop.
        subprocess.run([*ffmpeg, "-i", clean, "-c", "copy", "-bsf:v", packet_filter, clip], check=True)
        target = ("-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{port}/cam")
        return run_process(*ffmpeg, "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy", *target)

    def is_listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with run_process("mediamtx", cwd=tmp_path):
        wait_for(is_listening)
        yield f"rtsp://admin:{PASSWORD}@127.0.0.1:{port}/cam", publish_clip


def wait_for_frame_of_size(source, size):
    return wait_for(lambda: (frame := source.wait_for_frame(0.1)) and frame.size == size and frame)


def test_only_newest_frame_is_kept():
    sent = threading.Event()

    def generate_burst():
        yield from ((index / 30, rgb) for index, rgb in enumerate(factories.create_indexed_frames(20)))
        sent.set()
        threading.Event().wait(0.2)
        raise PoseloopError("done")

    with LiveSource("burst", generate_burst) as source:
        sent.wait(10)
        frame = source.wait_for_frame(0)
    assert frame.index == 0
    assert factories.read_frame_index(frame.rgb) == 19
    assert frame.time == pytest.approx(19 / 30, abs=1e-3)


def test_stalled_stream_reconnects_at_another_size(rtsp, tmp_path, caplog):
    url, publish_clip = rtsp
    with open_source(url) as source:
        with publish_clip((96, 64)) as camera:
            first = wait_for_frame_of_size(source, (96, 64))
            started = time.monotonic()
            camera.send_signal(signal.SIGSTOP)
            error_message = wait_for(lambda: source.error_message)
        with publish_clip((128, 96)):
            second = wait_for_frame_of_size(source, (128, 96))
            waited = time.monotonic() - started
    assert second.time - first.time == pytest.approx(waited, abs=2)  # the clock ran on through the outage
    assert "s3c" not in error_message + source.name + caplog.text
    factories.write_outputs(
        [Result(frame, People.create_empty(), 100, Floor()) for frame in (first, second)],
        tmp_path / "a.jsonl",
        tmp_path / "a.mp4",
    )
    assert [result.frame.size for result in Recording(tmp_path / "a.jsonl")] == [(96, 64), (128, 96)]


def test_damaged_packets_do_not_end_stream(rtsp, caplog):
    url, publish_clip = rtsp
    with publish_clip((96, 64), "noise=amount=40"), open_source(url) as source:
        times = [wait_for(lambda: source.wait_for_frame(0.1)).time for _ in range(90)]  # beyond one loop
        assert "reconnecting" not in caplog.text
    assert all(earlier < later for earlier, later in itertools.pairwise(times))


def test_wrong_password_is_reported_and_redacted(rtsp, cli, tmp_path):
    status, _, error = cli("run", rtsp[0].replace(PASSWORD, "s3c-wrong"), "--out", tmp_path / "a.jsonl")
    assert "the credentials were refused" in error
    assert status == 1
    assert "s3c" not in error


def test_http_video_file_is_read_completely(tmp_path):
    factories.write_video(tmp_path / "a.mp4", factories.create_indexed_frames(20), movflags="faststart")
    with serve_directory(tmp_path) as url, open_source(f"{url}/a.mp4") as source:
        assert isinstance(source, Video)
        assert [factories.read_frame_index(frame.rgb) for frame in source] == list(range(20))


def test_http_mjpeg_is_live(tmp_path):
    jpeg = cv2.imencode(".jpg", factories.create_indexed_frames(8)[7])[1].tobytes()

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
            self.end_headers()
            with suppress(ConnectionError):
                for _ in range(200):
                    self.wfile.write(
                        b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
                        % (len(jpeg), jpeg)
                    )
                    time.sleep(0.02)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        with open_source(f"http://127.0.0.1:{server.server_port}/video") as source:
            assert isinstance(source, LiveSource)
            assert [factories.read_frame_index(frame.rgb) for frame in itertools.islice(source, 3)] == [7] * 3
        server.shutdown()


@contextmanager
def serve_directory(directory):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=directory)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_snapshot_url_is_polled_without_errors(tmp_path, caplog):
    def publish_image(index):
        cv2.imwrite(tmp_path / "next.jpg", factories.create_indexed_frames(9)[index])
        (tmp_path / "next.jpg").replace(tmp_path / "snapshot.jpg")

    publish_image(0)
    with serve_directory(tmp_path) as url, open_source(f"{url}/snapshot.jpg") as source:
        for index in (4, 8):
            publish_image(index)
            wait_for(lambda index=index: factories.read_frame_index(next(iter(source)).rgb) == index)
        assert source.error_message is None
    assert not caplog.text


def test_live_hls_is_paced_by_timestamps(tmp_path, monkeypatch):
    settings = {"hls_time": "1", "hls_flags": "omit_endlist"}
    factories.write_video(
        tmp_path / "a.m3u8", factories.create_indexed_frames(60), options={"g": "30"}, **settings
    )
    slept = []
    monkeypatch.setattr(
        stream, "time", SimpleNamespace(monotonic=lambda: 100 + sum(slept), sleep=slept.append)
    )
    with serve_directory(tmp_path) as url, open_source(f"{url}/a.m3u8") as source:
        assert isinstance(source, LiveSource)
        wait_for(lambda: len(slept) >= 30)
        with (tmp_path / "a.m3u8").open("a") as playlist:
            playlist.write("#EXT-X-ENDLIST\n")
        source.stop()
        wait_for(lambda: not any(thread.name == "capture" for thread in threading.enumerate()))
    assert slept[:30] == pytest.approx([1 / 30] * 30)
