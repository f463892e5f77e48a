"""Photo files: finding them, reading them upright as RGB, and writing them back."""

import dataclasses
import warnings
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, PngImagePlugin, TiffImagePlugin

from tf_pose3d import files
from tf_pose3d.errors import InputError

MAX_PIXELS = 200_000_000
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif", ".avif")
)
_FORMATS_WITH_ALPHA = ("PNG", "WEBP", "TIFF", "HEIF", "AVIF")
_QUALITY = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"quality": 95},
    "HEIF": {"quality": 95},
    "AVIF": {"quality": 95},
    "PNG": {"compress_level": 3},
}
# IPTC's term for a photo of which a trained model made a part.
_XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description rdf:about="" xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"'
    b' Iptc4xmpExt:DigitalSourceType="http://cv.iptc.org/newscodes/digitalsourcetype/'
    b'compositeWithTrainedAlgorithmicMedia"/></rdf:RDF></x:xmpmeta>'
)

pillow_heif.register_heif_opener()
# Pillow refuses a file from its header at twice its own limit, which must not come before ours.
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or MAX_PIXELS, MAX_PIXELS // 2)


@dataclasses.dataclass(frozen=True)
class Photo:
    """What is carried from an input to its output. EXIF data, which may hold a place, is not."""

    rgb: np.ndarray  # uint8 [H, W, 3]
    alpha: np.ndarray | None = None  # uint8 [H, W]
    colour_profile: bytes | None = None

    def edited(self, result: np.ndarray, background: str) -> Photo:
        """Returns the editor's result, with what it keeps of this photo."""
        kept = self.alpha if background == "photo" else None
        alpha = result[..., 3] if background == "transparent" else kept
        return Photo(result[..., :3], alpha, self.colour_profile)


def search(folder: Path, suffixes: frozenset[str] = SUFFIXES) -> list[Path]:
    """Lists the photos under a folder at any depth, in order, leaving out hidden files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def read(path: Path) -> Photo:
    """Decodes a photo. Raises InputError, whose message gives the cause but not the path."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(opened, in_place=True)
            image: Image.Image = opened
    except Image.DecompressionBombError:
        raise InputError(TOO_LARGE) from None
    except Image.UnidentifiedImageError:
        raise InputError("not a photo" if path.stat().st_size else "the file is empty") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"broken file ({' '.join(str(error).split())})"
        raise InputError(cause) from error
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    if image.mode.startswith("I;16"):  # Pillow's conversion would clip these, not scale them.
        image = Image.fromarray(np.round(np.asarray(image) / 257).astype(np.uint8))
    if image.has_transparency_data:
        pixels = np.asarray(image.convert("RGBA"))
        return Photo(pixels[..., :3], pixels[..., 3], profile)
    return Photo(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), None, profile)


def holds_alpha(suffix: str) -> bool:
    return Image.registered_extensions().get(suffix.lower()) in _FORMATS_WITH_ALPHA


def marks(colour_profile: bytes | None) -> dict[str, Any]:
    """Returns the options with which Pillow writes an output's profile and its IPTC tag."""
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", _XMP.decode())
    tiff = {TiffImagePlugin.XMP: _XMP}
    return {"icc_profile": colour_profile, "xmp": _XMP, "pnginfo": text, "tiffinfo": tiff}


def encode(file: Path | BinaryIO, photo: Photo, suffix: str = ".jpg") -> None:
    image = Image.fromarray(photo.rgb)
    if photo.alpha is not None and holds_alpha(suffix):
        image.putalpha(Image.fromarray(photo.alpha))
    kind = Image.registered_extensions()[suffix.lower()]
    image.save(file, kind, **marks(photo.colour_profile), **_QUALITY.get(kind, {}))


def write(path: Path, photo: Photo) -> None:
    """Encodes a photo, whole or not at all, in the format that its suffix names."""
    with files.atomic(path) as partial:
        encode(partial, photo, path.suffix)
