import cv2
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from tf_pose3d import photos
from tf_pose3d.geometry import head, pose, sampling, surroundings
from tf_pose3d.geometry.crop import Crop

ANGLES = st.tuples(st.floats(-90, 90), st.floats(-40, 40), st.floats(-45, 45))
SMALL_TURN = st.tuples(st.floats(-45, 45), st.floats(-30, 30), st.floats(-30, 30))


def posed(angles):
    rotation = pose.from_angles(tf.constant(angles, tf.float32))
    return pose.Pose(tf.constant(20.0), rotation, tf.constant([80.0, 80.0, 0.0]))


def test_the_average_head_is_symmetric_and_closed(layout):
    vertices = head.template(layout).vertices
    np.testing.assert_allclose(vertices[:, ::-1] * (-1, 1, 1), vertices, atol=2e-3)
    np.testing.assert_allclose(vertices[:, 0], vertices[:, -1], atol=2e-3)
    assert np.ptp(vertices[0], axis=0).max() < 2e-3


@given(ANGLES)
def test_the_outline_is_the_skulls_silhouette(angles):
    at, rays = posed(angles), np.random.default_rng(0).normal(size=(4000, 3)).astype(np.float32)
    skull = head.SKULL_CENTRE + head.SKULL_RADII * rays / np.linalg.norm(rays, axis=1)[:, None]
    centre, ellipse = head.outline(at)
    upright = Crop(centre, 1.0, Crop.around_head(at).tilt).from_photo(at.apply(skull)[:, :2])
    assert np.linalg.norm(upright @ np.linalg.inv(ellipse), axis=1).max() == pytest.approx(1, 1e-3)


@given(ANGLES, SMALL_TURN)
def test_the_surroundings_never_fold_and_their_rim_holds_still(angles, turn):
    old = posed(angles)
    new = head.turned(old, tf.constant(np.add(angles, turn), tf.float32))
    xy = surroundings.sources(
        old, new, tf.zeros([2, 2, 2]), tf.zeros(2), tf.constant([160] * 2)
    ).numpy()
    assert np.linalg.det(np.stack(np.gradient(xy, axis=(1, 0)), axis=-1)).min() > 0
    places = np.stack(np.indices((160, 160))[::-1], axis=-1) + 0.5
    far = np.linalg.norm(places - 80, axis=-1) > surroundings.REACH * 20
    np.testing.assert_allclose(xy[far], places[far], atol=1e-3)


@given(st.integers(0, 2**31))
def test_spreading_keeps_what_is_known_and_stays_in_its_range(seed):
    random = np.random.default_rng(seed)
    values, known = random.random((13, 20, 2), np.float32), random.random((13, 20, 1)) < 0.1
    filled = sampling.spread(np.where(known, values, 9), np.float32(known)).numpy()
    np.testing.assert_allclose(filled * known, values * known, atol=1e-5)
    assert 0 <= filled.min() <= filled.max() <= 1


@pytest.mark.parametrize("background", ["photo", "black"])
@pytest.mark.parametrize("asked", [(35, 0, 0), (-60, 0, 0), (0, 15, 0), (0, 0, 20)], ids=str)
def test_a_pose_that_is_set_is_read_back(editor, collins, asked, background):
    angles = dict(zip(("yaw", "pitch", "roll"), asked, strict=True))
    (turned,) = editor.faces(editor.edit(collins, **angles, background=background))
    np.testing.assert_allclose(turned.pose, asked, atol=8)


def test_a_turn_to_the_photos_own_pose_changes_next_to_nothing(editor, hopper):
    same = editor.edit(hopper, yaw=float(editor.faces(hopper)[0].pose[0]))
    assert np.abs(np.int32(same) - hopper).mean() < 0.2


def test_the_far_background_stays(editor):
    photo = data.astronaut()
    changed = (editor.edit(photo, yaw=40, roll=15) != photo).any(axis=-1)
    assert changed[60:170, 180:270].mean() > 0.9
    assert not changed[260:].any()
    assert not changed[:, 440:].any()


def test_a_turned_open_mouth_has_no_hole(editor, collins):
    alpha = editor.edit(collins, yaw=50, background="transparent")[..., 3]
    assert alpha[0, 0] == 0
    assert cv2.connectedComponents(np.uint8(alpha < 250))[0] == 2  # the face, and around it


@pytest.mark.parametrize("view", ["left_3quarter", "right_profile"])
def test_a_real_side_view_turns_to_the_front_with_no_background_in_its_face(editor, data_dir, view):
    for path in sorted(data_dir.glob(f"london/neutral_{view}/1*.jpg"))[:3]:
        rgb = photos.read(path).rgb
        front = editor.edit(rgb, yaw=0, pitch=0, roll=0)
        (face,) = editor.faces(front)
        assert abs(face.pose[0]) < 8, path
        inside = np.zeros(front.shape[:2], np.uint8)
        cv2.fillConvexPoly(inside, cv2.convexHull(np.int32(face.landmarks[17:, :2])), 1)
        like_wall = np.abs(np.int32(front) - rgb[5, 5]).max(axis=-1) < 10
        assert like_wall[inside > 0].mean() < 0.005, path


def test_a_sweep_loops_smoothly_and_is_of_bounded_size(editor, collins):
    frames = editor.sweep(cv2.resize(collins, (1400, 1400))[:, 200:1200], background="transparent")
    assert np.shape(frames) == (48, 1080, 771, 4)
    middles = [np.nonzero(frame[..., 3])[1].mean() for frame in frames]
    assert np.abs(np.diff([*middles, middles[0]])).max() < np.ptp(middles) / 6


def test_a_slight_turn_paints_nothing_beside_the_ears(editor, hopper):
    """Hopper stands before a flag. Painting it out would lose its sharp edges."""

    def grain(rgb):
        return np.abs(np.diff(rgb[170:300, 125:175].astype(float), axis=1)).mean()

    assert grain(editor.edit(hopper, yaw=10)) > 0.65 * grain(hopper)


@pytest.mark.parametrize("person", ["011", "029"])
def test_an_ear_is_not_a_second_face(editor, data_dir, person):
    rgb = photos.read(data_dir / f"london/neutral_left_profile/{person}_01.jpg").rgb
    assert len(editor.faces(rgb)) == 1
