import dataclasses
import shutil

import cv2
import numpy as np
import pytest
from skimage import data

import tf_pose3d
from tf_pose3d import photos, store

EYES, MOUTH, BROWS = slice(36, 48), slice(48, 68), slice(17, 27)


def changed(before, after):
    return np.abs(before.astype(int) - after).max(axis=-1)


def centre_of_change(before, after):
    weights = changed(before, after) ** 2
    return np.float64(
        [np.average(axis, weights=weights) for axis in np.indices(weights.shape)[::-1]]
    )


def eye_distance(face):
    return np.linalg.norm(face.landmarks[45] - face.landmarks[36])


@pytest.fixture(scope="module")
def face(editor, collins):
    (only,) = editor.faces(collins)
    return only


def test_a_face_is_described_in_the_photos_pixels(face):
    # Read off the photo: the middles of the eyes, and of the mouth.
    np.testing.assert_allclose(face.landmarks[36:42, :2].mean(0), (108, 101), atol=3)
    np.testing.assert_allclose(face.landmarks[42:48, :2].mean(0), (151, 104), atol=3)
    np.testing.assert_allclose(face.landmarks[MOUTH, :2].mean(0), (128, 146), atol=4)
    assert face.landmarks[30, 2] == face.landmarks[:, 2].max()
    assert abs(face.pose).max() < 15
    assert face.position_map.shape == face.texture.shape == (256, 256, 3)
    assert (face.visibility[128, 90], face.visibility[255, 0]) == (1, 0)


@pytest.mark.parametrize(
    ("edit", "near"),
    [
        ({"add": "sunglasses"}, EYES),
        ({"add": "glasses"}, EYES),
        ({"add": "lipstick"}, MOUTH),
        ({"add": "stubble"}, MOUTH),
        ({"remove": "smile"}, MOUTH),
        ({"remove": "bangs"}, BROWS),
    ],
    ids=str,
)
def test_an_edit_shows_in_its_place_and_changes_nothing_far_from_it(
    editor, collins, face, edit, near
):
    result = editor.edit(collins, **edit)
    change, unit = changed(collins, result), eye_distance(face)
    assert (change > 20).sum() > 100
    place = face.landmarks[near, :2].mean(axis=0)
    assert np.linalg.norm(centre_of_change(collins, result) - place) < 0.4 * unit
    rows, columns = np.nonzero(change)
    assert np.hypot(columns - place[0], rows - place[1]).max() < 1.3 * unit


@pytest.mark.parametrize("view", ["front", "left_3quarter", "right_profile"])
def test_every_attribute_shows_on_real_faces_from_every_side(editor, data_dir, view):
    for path in sorted(data_dir.glob(f"london/neutral_{view}/1*.jpg"))[:3]:
        rgb = photos.read(path).rgb
        for name in tf_pose3d.ATTRIBUTES:
            change = changed(rgb, editor.edit(rgb, add=name))
            assert 50 < (change > 12).sum() <= (change > 0).sum() < change.size / 8, (path, name)


def test_sunglasses_hide_the_eyes_and_glasses_do_not(editor, collins, face):
    columns, rows = face.landmarks[EYES, :2].astype(int).T
    bare = collins[rows, columns].mean()
    assert editor.edit(collins, add="sunglasses")[rows, columns].mean() < 0.5 * bare
    assert editor.edit(collins, add="glasses")[rows, columns].mean() > 0.75 * bare


def test_a_smile_widens_the_mouth(editor, hopper):
    before, after = (
        editor.faces(x)[0].landmarks for x in (hopper, editor.edit(hopper, add="smile"))
    )
    assert after[54, 0] - after[48, 0] > 1.08 * (before[54, 0] - before[48, 0])


@pytest.mark.parametrize("edit", [{}, {"add": tf_pose3d.ATTRIBUTES, "strength": 0}], ids=str)
def test_no_edit_returns_the_input_exactly(editor, collins, edit):
    np.testing.assert_array_equal(editor.edit(collins, **edit), collins)


@pytest.mark.parametrize("edit", [{"add": "smile"}, {"remove": "sunglasses,glasses"}], ids=str)
def test_asking_for_what_is_already_so_changes_next_to_nothing(editor, collins, edit):
    assert changed(collins, editor.edit(collins, **edit)).max() <= 8


def test_strength_scales_an_edit(editor, collins):
    sizes = [
        changed(collins, editor.edit(collins, add="lipstick", strength=s)).sum()
        for s in (0.5, 1, 2)
    ]
    assert 1.5 * sizes[0] < sizes[1] < sizes[2] / 1.3


def test_a_seed_picks_a_style_and_calls_repeat(editor, collins):
    first, other, again = (editor.edit(collins, add="sunglasses", seed=s) for s in (0, 3, 0))
    np.testing.assert_array_equal(first, again)
    assert changed(first, other).max() > 40


def test_a_removal_does_not_depend_on_the_seed(editor, collins, hopper):
    for photo, names in ((collins, "smile,bangs,lipstick"), (hopper, "glasses")):
        first, other = (editor.edit(photo, remove=names, seed=s) for s in (0, 1))
        assert changed(photo, first).max() > 40
        np.testing.assert_array_equal(first, other)


def test_a_large_face_keeps_its_own_detail_under_a_tint(editor, collins):
    grain = np.random.default_rng(0).normal(0, 6, (1536, 1536, 1))
    large = np.uint8(np.clip(cv2.resize(collins, (1536, 1536)) * 0.8 + grain, 0, 255))
    result = editor.edit(large, add="lipstick")
    edited = changed(large, result) > 10
    fine = [cv2.Laplacian(np.float32(x[..., 0]), -1)[edited] for x in (large, result)]
    assert np.corrcoef(*fine)[0, 1] > 0.95


@pytest.mark.parametrize(
    "matrix",
    [
        pytest.param([[1, 0, 37], [0, 1, 90]], id="shifted"),
        pytest.param([[0.42, 0, 0], [0, 0.42, 0]], id="40 px wide"),
        pytest.param([[4, 0, -310], [0, 4, -270]], id="filling the frame"),
        pytest.param([[1, 0, -95], [0, 1, 0]], id="cut by an edge"),
        pytest.param(cv2.getRotationMatrix2D((160, 160), 45, 1), id="tilted left"),
        pytest.param(cv2.getRotationMatrix2D((160, 160), -45, 1), id="tilted right"),
    ],
)
def test_an_edit_follows_its_face(editor, collins, face, matrix):
    matrix = np.float64(matrix)
    moved = cv2.warpAffine(collins, matrix, (400, 400))
    expected = np.append(face.landmarks[MOUTH, :2].mean(axis=0), 1) @ matrix.T
    found = centre_of_change(moved, editor.edit(moved, add="lipstick"))
    assert np.linalg.norm(found - expected) < 0.15 * eye_distance(face) * np.hypot(*matrix[0, :2])


def test_all_faces_are_edited_unless_one_is_picked(editor, collins):
    pair = np.hstack(
        [cv2.resize(collins, (180, 180)).take(np.arange(256), 0, mode="clip"), collins]
    )

    def halves(**pick):
        change = changed(pair, editor.edit(pair, add="sunglasses", **pick))
        return change[:, :180].any(), change[:, 180:].any()

    assert [halves(), halves(face="largest"), halves(face=1)] == [(1, 1), (0, 1), (1, 0)]
    with pytest.raises(tf_pose3d.NoFaceError, match="found 2"):
        editor.edit(pair, face=2)


@pytest.mark.parametrize("size", [(1, 1), (5, 900), (200, 300)])
def test_a_picture_without_a_face_has_none(editor, size):
    noise = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    assert editor.faces(noise) == []
    with pytest.raises(tf_pose3d.NoFaceError):
        editor.edit(noise, add="smile")


@pytest.mark.parametrize("name", ["coffee", "rocket", "brick", "gravel"])
def test_things_are_not_faces(editor, name):
    picture = getattr(data, name)()
    assert editor.faces(np.broadcast_to(np.atleast_3d(picture), (*picture.shape[:2], 3))) == []


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"add": "hat"}, "known ones are sunglasses, glasses"),
        ({"add": "smile", "remove": "Smiling"}, "both add and remove smile"),
        ({"strength": 2.5}, "from 0 to 2"),
        ({"yaw": float("nan")}, "yaw must be"),
        ({"face": -1}, "face must be"),
        ({"background": "green"}, "background must be"),
    ],
)
def test_a_bad_argument_is_named(editor, collins, edit, cause):
    with pytest.raises(tf_pose3d.InputError, match=cause):
        editor.edit(collins, **edit)


def test_an_array_of_floats_is_refused(editor, collins):
    with pytest.raises(tf_pose3d.InputError, match="uint8"):
        editor.edit(collins / 255)


@pytest.mark.parametrize(
    "name", ["shape", "tc_gan", "cover", "smile.remove", "smile.discriminator"]
)
def test_a_network_that_yields_nan_is_an_error(tmp_path, collins, name):
    with np.load(store.SHIPPED / f"{name}.npz") as arrays:
        broken = {**arrays, "arr_0": arrays["arr_0"] * np.nan}
    np.savez(tmp_path / f"{name}.npz", **broken)
    with pytest.raises(FloatingPointError):
        tf_pose3d.load(tmp_path).edit(collins, remove="smile")


def test_weights_for_another_layout_are_refused(tmp_path, layout):
    dataclasses.replace(layout, reference=layout.reference * 1.01).save(tmp_path / "layout.npz")
    shutil.copy(store.SHIPPED / "shape.npz", tmp_path)
    with pytest.raises(tf_pose3d.InputError, match=r"shape\.npz: for UV layout"):
        tf_pose3d.load(tmp_path)


def test_the_shipped_weights_fit_their_budget():
    assert sum(path.stat().st_size for path in store.SHIPPED.iterdir()) <= 25e6


@pytest.mark.parametrize("thing", ["hand", "microphone", "hair"])
def test_what_is_in_front_of_the_mouth_stays_in_front(editor, collins, face, thing):
    (x, y), covered = face.landmarks[54, :2].astype(int).tolist(), collins.copy()
    if thing == "microphone":
        cv2.line(covered, (x, y), (x + 50, y + 90), (30, 30, 34), 16, cv2.LINE_AA)
        cv2.circle(covered, (x, y), 15, (150, 150, 155), -1, cv2.LINE_AA)
    elif thing == "hair":
        for step, shade in enumerate(np.random.default_rng(0).uniform(0.6, 1.2, 20), -12):
            ends = (x + step - 8, 30), (x + step + 1, y + 35)
            cv2.line(covered, *ends, np.multiply((120, 95, 50), shade).tolist(), 2, cv2.LINE_AA)
    else:
        for step in range(-14, 20, 11):
            for shade, width in ((0.6, 11), (0.85, 8), (1.0, 5)):
                skin = np.multiply((225, 180, 155), shade).tolist()
                ends = (x + step, y - 12), (x + step + 25, y + 80)
                cv2.line(covered, *ends, skin, width, cv2.LINE_AA)
    spot, asked = np.s_[y - 6 : y + 10, x - 10 : x + 4], {"add": "lipstick,stubble", "strength": 2}
    on_thing, on_face = (
        np.abs(editor.edit(rgb, **asked).astype(int) - rgb)[spot].mean()
        for rgb in (covered, collins)
    )
    assert on_thing < 1 and on_face > 8
