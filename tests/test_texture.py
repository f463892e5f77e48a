import numpy as np
import pytest

from tf_pose3d import photos
from tf_pose3d.data import celeba
from tf_pose3d.evaluation import texture
from tf_pose3d.geometry import pose, regions, unwrap


def scores(stages, photo, yaw):
    points, layout = stages.find(photo)[0], stages.layout
    scale = pose.fit(points, layout.reference).scale
    maps = unwrap.unwrap(photo, layout.mesh(points), scale, layout)
    return texture.completion_scores(stages.completer, *maps, points, yaw, layout)[0]


def test_the_mirror_fill_takes_the_twin_and_else_the_nearest():
    row, seen = np.arange(6.0).reshape(1, 6, 1), np.bool([[1, 1, 0, 0, 0, 0]])
    assert texture.mirror_fill(row, seen).ravel().tolist() == [0, 1, 1, 1, 1, 0]


# Hopper's face has more pixels than a 256 px map has texels.
@pytest.mark.parametrize(("name", "size"), [("collins", 256), ("hopper", 512)])
def test_unwrapping_then_rendering_returns_the_visible_face(editor, layout, name, size, request):
    photo = request.getfixturevalue(name)
    assert texture.round_trip(photo, editor.stages.find(photo)[0], layout, size) >= 35


def test_completion_keeps_visible_texels(editor, collins):
    assert scores(editor.stages.traced, collins, 60.0)["largest change to a visible texel"] < 1e-6


def test_completion_beats_a_mirror_fill_on_test_faces(editor, data_dir):
    root = data_dir / "celeba"
    names = [name for name, split in celeba.splits(root).items() if split == "test"][:24]
    rgbs = [photos.read(root / name).rgb for name in names]
    frontal = [rgb for rgb in rgbs if abs(editor.faces(rgb)[0].pose[0]) < 15]
    results = [scores(editor.stages.traced, rgb, 60.0) for rgb in frontal]
    assert np.mean([x["TC-GAN's PSNR"] - x["mirror's PSNR"] for x in results]) > 1


def test_a_green_background_stays_out_of_a_profiles_texture(editor, layout, hopper):
    cut_out = editor.edit(hopper, yaw=75, background="transparent")
    alpha = cut_out[..., 3:] / 255
    (face,) = editor.faces(np.uint8(cut_out[..., :3] * alpha + (1 - alpha) * (0, 255, 0)))
    red, green, _ = face.texture[regions.mask(layout, "front")[..., 0] > 0.99].astype(int).T
    assert (green - red).max() < 30
