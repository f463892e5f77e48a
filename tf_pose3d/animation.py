"""Writes the frames of a sweep as a looping picture or a short video."""

from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np
from PIL import Image

from tf_pose3d import files, photos, videos

FRAME_RATE = 20
_VIDEO_LOOPS = 3


def _write_video(path: Path, frames: Sequence[np.ndarray]) -> None:
    with av.open(str(path.absolute()), "w", options={"movflags": "faststart"}) as container:
        stream = videos.add_picture_stream(container, FRAME_RATE, frames[0].shape)
        for frame in list(frames) * _VIDEO_LOOPS:
            container.mux(stream.encode(videos.frame_of(frame)))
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
            **photos.marks(colour_profile),
        )
