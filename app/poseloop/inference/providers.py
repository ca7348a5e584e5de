"""ONNX Runtime's execution providers, and which of them works on this machine."""

import ctypes
import os
import threading
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from poseloop.core.errors import PoseloopError
from poseloop.core.types import FloatArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
import onnxruntime as onnxruntime  # others take it from here, after the line above

_FATAL_LOG_SEVERITY = 4  # failures come as exceptions, which we report ourselves
_COMPUTE_CAPABILITY_MAJOR = 75  # an attribute's number in NVIDIA's driver
_TOLERANCE_M = 0.02
_DIRECT_ML_LOCK = threading.Lock()

type ModelInputs = dict[str, NDArray[np.generic]]


@dataclass(frozen=True)
class Backend:
    """With `uses_float16`, the convolutions run in float16. 0 `thread_count` is one for each core."""

    name: str
    provider: str
    provider_options: tuple[tuple[str, str], ...] = ()
    uses_float16: bool = False
    thread_count: int = 0


CPU = Backend("CPU", "CPUExecutionProvider")
SINGLE_THREADED_CPU = replace(CPU, thread_count=1)
# By default CUDA times every algorithm for each new batch size, which would stall a live view.
CUDA = Backend("CUDA", "CUDAExecutionProvider", (("cudnn_conv_algo_search", "HEURISTIC"),))
_OTHER_ACCELERATORS = (
    Backend("DirectML", "DmlExecutionProvider"),
    Backend("CoreML", "CoreMLExecutionProvider", (("ModelFormat", "MLProgram"),)),
)


@lru_cache(maxsize=6)  # so that the window's options take effect at once
def create_session(path: Path, backend: Backend) -> onnxruntime.InferenceSession:
    if not path.is_file():
        raise PoseloopError(f"{path}: no such model")
    onnxruntime.set_default_logger_severity(_FATAL_LOG_SEVERITY)
    options = onnxruntime.SessionOptions()
    # Otherwise each session's idle threads spin against whichever session runs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Within a run too, they give up their core to the window's and the decoder's threads.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "50")
    options.intra_op_num_threads = backend.thread_count or int(os.environ.get("OMP_NUM_THREADS", 0))
    options.enable_mem_pattern = backend.name != "DirectML"  # which does not support it
    try:
        model: Path | bytes = path
        if backend.uses_float16:
            from poseloop.inference.fp16 import convert_to_float16  # needs the `cuda` extra

            model = convert_to_float16(path)
        providers = [(backend.provider, dict(backend.provider_options))]
        return onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
    except Exception as error:  # the runtime's exceptions share no narrower base
        raise PoseloopError(f"{path}: the model cannot be loaded: {_get_first_line(error)}") from error


def run_session(
    session: onnxruntime.InferenceSession, backend: Backend, inputs: ModelInputs
) -> list[FloatArray]:
    """Playback and export share sessions, and DirectML forbids concurrent calls on one."""
    with _DIRECT_ML_LOCK if backend.name == "DirectML" else nullcontext():
        return list(session.run(None, inputs))


@cache
def select_backend(probe_path: Path, load_inputs: Callable[[], ModelInputs]) -> tuple[Backend, str | None]:
    """Return the first accelerator that agrees with the CPU on a probe input; else the CPU and why."""
    available = onnxruntime.get_available_providers()
    candidates = [backend for backend in _OTHER_ACCELERATORS if backend.provider in available]
    if CUDA.provider not in available:
        fallback_reason = "no CUDA: this build of ONNX Runtime has none"
    elif (capability := _get_compute_capability()) is None:
        fallback_reason = "no CUDA: no NVIDIA driver was found"
    else:
        with redirect_stdout(None):
            onnxruntime.preload_dlls()  # finds NVIDIA's pip packages
        # Cards before the GTX 16xx are slower in float16.
        float16_choices = [True, False] if capability >= 7 and find_spec("onnx") else [False]
        candidates[:0] = [replace(CUDA, uses_float16=uses_float16) for uses_float16 in float16_choices]
    for backend in candidates:
        if not (failure := _validate_backend(probe_path, backend, load_inputs())):
            return backend, None
        fallback_reason = f"no {backend.name}: {failure}"
    return CPU, fallback_reason


def _validate_backend(probe_path: Path, backend: Backend, inputs: ModelInputs) -> str | None:
    """Return why `backend` fails on the pose model, or `None` if it agrees with the CPU."""
    try:
        if backend.provider not in create_session(probe_path, backend).get_providers():
            return "its libraries did not load; see docs/install.md"
        actual, expected = (
            create_session(probe_path, each).run(["xyz"], inputs)[0] for each in (backend, CPU)
        )
    except Exception as error:
        return _get_first_line(error)
    error_m = np.abs(actual - expected).mean()
    if error_m < _TOLERANCE_M:
        return None
    return f"mean xyz error {error_m:.2f} m against the CPU exceeds the tolerance of {_TOLERANCE_M} m"


def _get_compute_capability() -> int | None:
    """Return the first NVIDIA card's major compute capability, faster than a failed model load."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return None
    major = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetAttribute(
        ctypes.byref(major), _COMPUTE_CAPABILITY_MAJOR, 0
    )
    return None if failed else major.value


def _get_first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
