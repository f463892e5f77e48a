import cv2
import numpy as np
import pytest
import tensorflow as tf

from tf_pose3d import attributes, photos
from tf_pose3d.editing import finishing


@pytest.fixture(scope="module")
def profiles(data_dir):
    paths = sorted(data_dir.glob("london/neutral_left_profile/1*.jpg"))[:3]
    return [photos.read(path).rgb for path in paths]


def test_whiskers_are_as_dark_as_their_shadow_and_spare_bare_skin():
    keep = np.ones((1, 96, 112, 1), np.float32)
    keep[:, 48:] = 0.7
    window = attributes.find("stubble").window
    sharp, soft = (finishing.with_whiskers(keep, window, tf.constant(x))[0] for x in (1.0, 0.0))
    np.testing.assert_allclose(sharp[:50], 1, atol=1e-6)
    np.testing.assert_allclose(soft[66:], 0.7, atol=1e-6)
    assert np.mean(sharp[66:]) == pytest.approx(0.7, abs=0.01)
    assert np.std(sharp[66:]) > 0.1


@pytest.mark.parametrize("name", ["sunglasses", "glasses"])
def test_a_frames_arm_reaches_the_ear(editor, profiles, name):
    for rgb in profiles:
        marks = editor.faces(rgb)[0].landmarks
        ear = max(marks[0], marks[16], key=lambda mark: mark[2])
        rows, columns = np.nonzero(np.abs(np.int32(editor.edit(rgb, add=name)) - rgb).max(-1) > 6)
        assert np.hypot(columns - ear[0], rows - ear[1]).min() < 18


def test_a_fringe_takes_the_hairs_colour_and_leaves_no_gap_under_it(editor, data_dir):
    rgb = photos.read(data_dir / "portraits/B000490.jpg").rgb  # black hair, a high forehead
    marks = editor.faces(rgb)[0].landmarks
    (x, y), unit = marks[27, :2].astype(int), int(np.linalg.norm(marks[45] - marks[36]))
    forehead = np.s_[y - int(1.15 * unit) : y - unit // 2, x - unit // 4 : x + unit // 4]
    before, after = (a[forehead].mean(axis=(1, 2)) for a in (rgb, editor.edit(rgb, add="bangs")))
    assert before.max() > 120 and after.max() < 60


def test_a_smile_in_profile_takes_the_old_lips_away(editor, profiles):
    for rgb in profiles:
        top, bottom = editor.faces(rgb)[0].landmarks[[33, 8], 1].astype(int)
        result = editor.edit(rgb, add="smile")
        backdrop = [
            cv2.inRange(np.abs(np.int16(x[top:bottom]) - rgb[top, 5]), 0, (14, 14, 14)) > 0
            for x in (rgb, result)
        ]
        assert (backdrop[1] & ~backdrop[0]).sum() > 60
