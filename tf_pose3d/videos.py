"""Video files: frames go through one at a time, upright, and the sound and timing are kept."""

import collections
import contextlib
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from tqdm import tqdm

from tf_pose3d import files
from tf_pose3d.errors import InputError

SUFFIXES = frozenset((".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"))
_BT_601 = 6  # What PyAV converts by. Players would take a large untagged video for BT.709.


def output_suffix(suffix: str) -> str:
    """AVI cannot keep the timing of H.264 frames, and Matroska holds any sound that AVI does."""
    return ".mkv" if suffix.lower() == ".avi" else suffix


def add_picture_stream(container: Any, rate: Fraction | int, shape: tuple[int, ...]) -> Any:
    """Adds a stream for pictures of a shape, made even in both sides as players need."""
    if container.format.name == "webm":
        stream = container.add_stream("libvpx-vp9", rate, {"crf": "24", "b": "0", "cpu-used": "5"})
    else:
        stream = container.add_stream("libx264", rate, {"crf": "18", "preset": "veryfast"})
    codec = stream.codec_context
    codec.height, codec.width = (side + side % 2 for side in shape[:2])
    codec.pix_fmt, codec.colorspace = "yuv420p", _BT_601
    return stream


def frame_of(rgb: np.ndarray) -> av.VideoFrame:
    padding = [(0, side % 2) for side in rgb.shape[:2]]
    even = np.pad(rgb, [*padding, (0, 0)], "edge") if any(map(any, padding)) else rgb
    return av.VideoFrame.from_ndarray(even, "rgb24")


def _upright(frame: av.VideoFrame) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        # Given a name, FFmpeg would read one with a colon as a URL, and follow a playlist's links.
        with path.open("rb") as file, av.open(file, options={"protocol_whitelist": ""}) as source:
            if not source.streams.video:
                raise InputError("holds no pictures")
            yield source
    except av.FFmpegError as error:
        raise InputError(f"broken video ({error.strerror})") from error


def first_frame(path: Path) -> np.ndarray:
    with _opened(path) as source:
        for frame in source.decode(video=0):
            return _upright(frame)
    raise InputError("holds no pictures")


def convert(
    path: Path, target: Path, edit: Callable[[Iterable[np.ndarray]], Iterator[np.ndarray]]
) -> None:
    """Writes a video's frames as `edit` yields them, one for one. No metadata is copied."""
    shape = first_frame(path).shape
    with (
        _opened(path) as source,
        files.atomic(target) as partial,
        av.open(str(partial.absolute()), "w") as container,
    ):
        video = source.streams.video[0]
        stream = add_picture_stream(container, video.guessed_rate or 30, shape)
        stream.codec_context.time_base = video.time_base
        for name in ("color_primaries", "color_trc"):
            setattr(stream.codec_context, name, getattr(video.codec_context, name))
        sounds = {s: container.add_stream_from_template(s) for s in source.streams.audio}
        times: collections.deque[int] = collections.deque()

        def pictures() -> Iterator[np.ndarray]:
            for packet in source.demux(video, *sounds):
                if packet.stream is video:
                    if packet.is_corrupt:
                        raise InputError("broken video (it is cut short or damaged)")
                    for frame in packet.decode():
                        times.append(frame.pts)
                        yield _upright(frame)
                elif packet.dts is not None:
                    packet.stream = sounds[packet.stream]
                    container.mux(packet)

        last = None
        for rgb in tqdm(
            edit(pictures()), path.name, video.frames or None, False, unit="frame", disable=None
        ):
            frame, time = frame_of(rgb), times.popleft()
            # A file without times, or with them out of order, gets its nominal frame rate.
            if time is None or (last is not None and time <= last):
                step = max(round(1 / (stream.codec_context.framerate * video.time_base)), 1)
                time = 0 if last is None else last + step
            frame.pts, frame.time_base, last = time, video.time_base, time
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
