import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_pose3d import attributes
from tf_pose3d.editing.window import Window
from tf_pose3d.geometry import expression, landmarks, pose, render, sampling, shape_model, unwrap
from tf_pose3d.geometry.layout import MAP_SIZE, as_grid, position_map, sphere_uv, upsample

NOSE_TIP, LEFT_CHEEK, RIGHT_CHEEK = 4, 187, 411
angles = st.tuples(st.floats(-69, 69), st.floats(-60, 60), st.floats(-170, 170))


def posed(layout, yaw=0.0, pitch=0.0, roll=0.0, scale=60.0, centre=128.0):
    rotation = pose.from_angles(tf.constant([yaw, pitch, roll], tf.float32))
    head = pose.Pose(tf.constant(scale), rotation, tf.constant([centre, centre, 0.0]))
    return head.apply(layout.reference)


def at_point(layout, uv_map, point):
    return sampling.bilinear(uv_map, np.float32(layout.point_uv[point] * MAP_SIZE)).numpy()


def test_equation_1_on_worked_points():
    points = np.array([[0, 0, 2], [-1, 0, 1], [0, -1, 1], [1, 0, 1e-9]])
    expected = [[0.5, 0.5], [0.25, 0.5], [0.5, 0.25], [1, 0.5]]
    np.testing.assert_allclose(sphere_uv(points), expected, atol=1e-6)


def test_the_layout_is_symmetric_with_an_open_mouth_and_room_above_the_forehead(layout):
    np.testing.assert_allclose(layout.flip(layout.reference), layout.reference, atol=1e-6)
    assert np.ptp(layout.point_uv[list(landmarks.INNER_LIP_MIDDLES), 1]) * MAP_SIZE > 12
    assert layout.point_uv[landmarks.FOREHEAD, 1] > 0.2
    assert all(at_point(layout, layout.validity, p) > 0.8 for p in range(landmarks.POINTS))
    assert layout.validity[-1, 0] == 0


def test_the_position_map_passes_through_the_shape_points(layout):
    points = posed(layout, yaw=40, pitch=10)
    positions = position_map(layout.mesh(points[None]))[0]
    assert positions.shape == (256, 256, 3)
    errors = np.linalg.norm(at_point(layout, positions, slice(None)) - points, axis=-1)
    assert errors.mean() < 0.01 * 60


@given(angles, st.floats(10, 1000))
def test_a_pose_is_read_back_from_its_shape(layout, asked, scale):
    head = pose.fit(posed(layout, *asked, scale=scale), layout.reference)
    np.testing.assert_allclose(pose.to_angles(head.rotation), asked, atol=0.05)
    np.testing.assert_allclose(head.scale, scale, rtol=1e-4)


@given(angles)
def test_the_mesh_turns_rigidly_with_its_points(layout, asked):
    points = posed(layout, *asked)
    mesh = pose.fit(points, layout.reference).undo(layout.mesh(points))
    np.testing.assert_allclose(mesh, layout.mesh(layout.reference), atol=2e-3)


@pytest.mark.parametrize("yaw", [-95, -90, 88, 90, 95])
def test_a_profile_has_a_steady_pose(layout, yaw):
    head = pose.fit(posed(layout, yaw, pitch=10), layout.reference)
    np.testing.assert_allclose(pose.to_angles(head.rotation), [yaw, 10, 0], atol=0.1)


def test_the_angles_have_the_documented_senses(layout):
    front = posed(layout).numpy()
    assert posed(layout, yaw=20)[NOSE_TIP, 0] > front[NOSE_TIP, 0]
    assert posed(layout, pitch=20)[NOSE_TIP, 1] < front[NOSE_TIP, 1]
    assert posed(layout, roll=20)[landmarks.FOREHEAD, 0] > front[landmarks.FOREHEAD, 0]


def test_an_angle_that_is_not_given_stays(layout):
    head = pose.fit(posed(layout, 30, 10, -5), layout.reference)
    turned = head.turned(tf.constant([0, np.nan, np.nan]))
    np.testing.assert_allclose(pose.to_angles(turned.rotation), [0, 10, -5], atol=0.01)


def test_turning_hides_the_far_cheek(layout):
    meshes = layout.mesh(tf.stack([posed(layout, yaw) for yaw in (0, 60, -60)]))
    seen = upsample(unwrap.visibility(meshes, layout))
    cheeks = [[at_point(layout, m, p)[0] for p in (LEFT_CHEEK, RIGHT_CHEEK)] for m in seen]
    np.testing.assert_allclose(cheeks, [[1, 1], [1, 0], [0, 1]], atol=0.05)


def test_the_nose_hides_skin_that_faces_the_viewer(layout):
    mesh = layout.mesh(posed(layout, yaw=50)[None])
    facing, seen = unwrap.facing(as_grid(mesh)).numpy(), unwrap.visibility(mesh, layout).numpy()
    beside_nose = np.s_[0, 28:42, 35:42]
    assert ((facing[beside_nose] > 0.3) & (seen[beside_nose] == 0)).any()


def test_what_lies_outside_the_photo_is_hidden(layout):
    mesh = layout.mesh(posed(layout)[None])
    seen = upsample(unwrap.visibility(mesh, layout, tf.constant([128.0, 256.0])))[0]
    assert (at_point(layout, seen, LEFT_CHEEK), at_point(layout, seen, RIGHT_CHEEK)) == (1, 0)


def test_a_batch_renders_like_its_members_with_smooth_edges(layout):
    meshes = layout.mesh(tf.stack([posed(layout, y, scale=24.0, centre=40.0) for y in (0, 80)]))
    textures = tf.random.stateless_uniform([2, 32, 32, 3], [0, 0])
    both = render.render(meshes, textures, layout, (72, 90), samples=3).numpy()
    alone = render.render(meshes[1:], textures[1:], layout, (72, 90), samples=3)
    assert both.shape == (2, 72, 90, 4)
    np.testing.assert_allclose(both[1:], alone, atol=1e-6)
    coverage = both[1, ..., 3]
    nose_edge = coverage[np.arange(30, 55), (coverage[30:55] > 0).cumsum(axis=1).argmax(axis=1)]
    assert ((nose_edge > 0.05) & (nose_edge < 0.95)).mean() > 0.5


def test_rendering_is_differentiable_in_the_texture(layout):
    mesh = layout.mesh(posed(layout, 30, scale=20.0, centre=32.0)[None])
    texture, step = tf.unstack(tf.random.stateless_uniform([2, 1, 16, 16, 3], [0, 1]))

    def brightness(texture):
        return tf.reduce_sum(render.render(mesh, texture, layout, (64, 64))[..., :3])

    with tf.GradientTape() as tape:
        tape.watch(texture)
        before = brightness(texture)
    predicted = tf.reduce_sum(tf.convert_to_tensor(tape.gradient(before, texture)) * step)
    np.testing.assert_allclose(predicted, brightness(texture + step) - before, rtol=1e-3)


def test_a_large_photo_is_sampled_without_aliasing():
    stripes = np.tile(np.uint8([0, 255])[:, None], (400, 200, 1))
    xy = np.float32(np.stack(np.meshgrid(*[np.arange(40.5, 360, 8)] * 2), axis=-1))
    np.testing.assert_allclose(sampling.filtered(stripes, xy, tf.constant(8.0)), 127.5, atol=4)


def test_fitting_to_marks_recovers_a_profile(layout):
    truth = posed(layout, yaw=78, pitch=8).numpy()
    indices = np.array(landmarks.IBUG_68)
    fitted = shape_model.fit_to_marks(layout, indices, truth[indices, :2], np.full(68, 0.01), 80)
    assert np.linalg.norm((fitted - truth)[:, :2], axis=-1).mean() < 1.0


@pytest.mark.parametrize("attribute", attributes.ATTRIBUTES, ids=attributes.NAMES)
def test_a_window_covers_its_whole_region_and_nothing_else(layout, attribute):
    window = Window(attribute, layout)
    cuts = window.cut(tf.ones([MAP_SIZE, MAP_SIZE, 3]), tf.constant(0.0))["texture"]
    np.testing.assert_allclose(window.paste(cuts[..., :1]), window.region > 0, atol=1e-4)


@pytest.mark.parametrize(("name", "point"), [("lipstick", (13, 14)), ("stubble", (17, 14))])
def test_a_spared_region_is_wholly_spared(layout, name, point):
    column, row = np.int32(layout.point_uv[list(point)].mean(axis=0) * MAP_SIZE)
    assert Window(attributes.find(name), layout).region[row, column] == 0


@given(st.floats(0, 0.5), st.floats(0, 2))
def test_a_smile_never_widens_a_gape_and_its_removal_never_crosses_the_lips(editor, gap, strength):
    summary = tf.convert_to_tensor(editor.stages.traced.editor("smile").findings.motion)
    neutral, goal, opening = summary
    shape = neutral + gap * opening
    smiled, sobered = (
        expression.mouth_gap(shape + expression.offset(shape, summary, tf.constant(s, tf.float32)))
        for s in (strength, -strength)
    )
    assert smiled <= max(gap, expression.mouth_gap(goal)) + 0.005
    assert sobered >= -0.005
