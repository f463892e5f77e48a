"""Writes the frames of a sweep as a looping picture or a short video."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from tf_pose3d import files

FRAME_RATE = 20
_VIDEO_LOOPS = 3


def _write_video(path: Path, frames: Sequence[np.ndarray]) -> None:
    import av  # noqa: PLC0415 (It is an extra.)

    height, width = frames[0].shape[:2]
    padding = ((0, height % 2), (0, width % 2), (0, 0))  # Players need even sides.
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", FRAME_RATE, {"crf": "18", "preset": "fast"})
        stream.width, stream.height = width + width % 2, height + height % 2
        # PyAV converts by BT.601, and players would take a large untagged video for BT.709.
        stream.pix_fmt, stream.codec_context.colorspace = "yuv420p", 6
        for frame in list(frames) * _VIDEO_LOOPS:
            picture = av.VideoFrame.from_ndarray(np.pad(frame, padding, "edge"), "rgb24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


def write(path: Path, frames: Sequence[np.ndarray], colour_profile: bytes | None = None) -> None:
    """Encodes uint8 [H, W, 3 or 4] frames, whole or not at all, as GIF, MP4, WebP or PNG."""
    with files.atomic(path) as partial:
        if path.suffix == ".mp4":
            return _write_video(partial, frames)
        images = [Image.fromarray(frame) for frame in frames]
        if path.suffix == ".gif":  # With one palette and no dither, what is still cannot shimmer.
            palette = Image.fromarray(np.vstack(frames[::7])).quantize(255, kmeans=1)
            images = [image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images]
        return images[0].save(
            partial,
            save_all=True,
            append_images=images[1:],
            duration=1000 // FRAME_RATE,
            loop=0,
            quality=90,
            icc_profile=colour_profile,
        )
