"""Defines an attribute that does not ship, from a run's --attribute, --region and --like."""

import base64
import dataclasses
from pathlib import Path

import cv2
import numpy as np

from tf_pose3d import attributes, photos
from tf_pose3d.attributes import Attribute
from tf_pose3d.errors import InputError
from tf_pose3d.geometry import regions
from tf_pose3d.geometry.layout import MAP_SIZE
from tf_pose3d.store import Store
from tf_pose3d.training.settings import Settings

_CONTEXT = 12  # texels that the networks see around the region
_LARGEST = 128  # side that they see a window at


def _drawn(path: Path) -> str:
    """Returns a mask image as a region. Transparent parts count as black."""
    try:
        image = photos.read(path)
    except InputError as error:
        known = ", ".join(regions.NAMES)
        raise InputError(f"--region={path}: {error}; named regions are {known}") from error
    height, width, _ = image.rgb.shape
    if height != width:
        raise InputError(f"{path}: a mask is square, like the UV map, not {width} x {height}")
    mask = image.rgb.max(axis=-1) * (1.0 if image.alpha is None else image.alpha / 255)
    mask = cv2.resize(mask, (MAP_SIZE, MAP_SIZE), interpolation=cv2.INTER_AREA)
    file = cv2.imencode(".png", np.round(mask).astype(np.uint8))[1]
    return regions.DRAWN + base64.b64encode(file.tobytes()).decode()


def _window(mask: np.ndarray, mirrored: bool) -> tuple[int, int, int, int]:
    rows, columns = np.nonzero(mask[..., 0])
    left, right = columns.min() - _CONTEXT, columns.max() + 1 + _CONTEXT
    right = MAP_SIZE // 2 + 16 if mirrored else right
    box = rows.min() - _CONTEXT, left, rows.max() + 1 + _CONTEXT, right
    top, left, bottom, right = np.clip(box, 0, MAP_SIZE).tolist()
    return top, left, bottom, right


def define(settings: Settings, weights: Store) -> Attribute:
    """Returns the attribute that a run trains: one that the weights know, or a new one."""
    name = attributes.canonical(settings.attribute)
    if not settings.region:
        if name not in weights.attributes:
            raise InputError(
                f"--attribute must be one of {', '.join(weights.attributes)}; "
                f"{settings.attribute!r} is new, and needs --region"
            )
        return attributes.find(name) if name in attributes.NAMES else weights.attribute(name)
    if not name or name in attributes.NAMES:
        raise InputError(f"--region is for a new --attribute, not {settings.attribute!r}")
    region = settings.region if settings.region in regions.NAMES else _drawn(Path(settings.region))
    mask = regions.mask(weights.layout, region)
    if mask.max() < 0.5:
        raise InputError(f"{settings.region}: no part of the face is white in it")
    symmetric = bool(np.abs(mask - mask[:, ::-1]).sum() < 0.1 * mask.sum())
    if not settings.like:
        top, left, bottom, right = window = _window(mask, symmetric)
        height, width = (
            min(-(-side // 16) * 16, _LARGEST) for side in (bottom - top, right - left)
        )
        return Attribute(name, region, window, (height, width), mirrored=symmetric)

    like = attributes.find(settings.like)
    mirrored = like.mirrored and symmetric
    inside = (mask * (regions.mask(weights.layout, like.region) > 0)).sum() > 0.9 * mask.sum()
    window = like.window if inside and mirrored == like.mirrored else _window(mask, mirrored)
    drawing = {field: getattr(like, field) for field in ("adding", "darkens", "whiskers")}
    return Attribute(name, region, window, like.size, mirrored=mirrored, **drawing)


def described(attribute: Attribute, styles: str) -> dict[str, object]:
    """Returns what a weight file must say of its attribute. `styles` is the flag's text."""
    try:
        order = [attributes.STYLES[int(i)] for i in styles.split(",")] if styles else None
    except (ValueError, IndexError) as error:
        raise InputError(f"--styles must list numbers from 0 to 7, not {styles!r}") from error
    fields = {} if attribute.name in attributes.NAMES else dataclasses.asdict(attribute)
    return fields | {"styles": order or attributes.STYLES}
