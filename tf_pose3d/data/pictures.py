"""Records' pictures: decoding them, and varying their sharpness and light."""

import cv2
import numpy as np

from tf_pose3d.errors import InputError


def decode(file: bytes, mode: int = cv2.IMREAD_COLOR_RGB) -> np.ndarray:
    picture = cv2.imdecode(np.frombuffer(file, np.uint8), mode)
    if picture is None:
        raise InputError("a record holds a broken picture")
    return picture


def vary(crop: np.ndarray, random: np.random.Generator, often: float = 1.0) -> np.ndarray:
    """Changes a uint8 crop's sharpness, light and colour. `often` scales the chance of each."""
    sharpness = random.random() / often
    if sharpness < 0.12:
        crop = cv2.GaussianBlur(crop, (0, 0), random.uniform(0.6, 2.0))
    elif sharpness < 0.45:
        amount = random.uniform(0.3, 1.2)
        crop = cv2.addWeighted(crop, 1 + amount, cv2.blur(crop, (3, 3)), -amount, 0)
    return relit(crop, random, often)


def relit(crop: np.ndarray, random: np.random.Generator, often: float = 1.0) -> np.ndarray:
    if random.random() > 0.5 * often:
        return crop
    saturation = 0.0 if random.random() < 0.08 else random.uniform(0.6, 1.3)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    mix *= np.exp(random.normal(-0.08, 0.22) + random.normal(0, 0.06, (3, 1)))
    crop = cv2.transform(crop, np.column_stack([mix, np.full(3, random.normal(4, 10))]))
    curve = np.linspace(0, 1, 256) ** np.exp(random.normal(0.05, 0.25))
    return cv2.LUT(crop, np.round(curve * 255).astype(np.uint8))
