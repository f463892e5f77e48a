import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tf_pose3d import photos
from tf_pose3d.data import crops, records
from tf_pose3d.data.turn_batches import TurnBatches
from tf_pose3d.geometry import landmarks


@pytest.fixture
def changed(editor, monkeypatch):
    """Returns a function for the grey levels by which the retoucher changes each pixel."""

    def changed(rgb, **edit):
        retouched = editor.edit(rgb, **edit)
        with monkeypatch.context() as patch:
            patch.setattr(editor.stages, "guesses", lambda *_: False, raising=False)
            return np.abs(np.int32(retouched) - editor.edit(rgb, **edit)).max(axis=-1)

    return changed


def at(picture, points):
    x, y = np.int32(points[:, :2]).T
    return picture[y, x]


def turned_points(editor, rgb, yaw):
    return editor.stages.posed(editor.stages.find(rgb)[0], [yaw, np.nan, np.nan])[1]


def test_a_slight_turn_is_not_retouched(changed, hopper):
    assert not changed(hopper, yaw=20).any()


@pytest.mark.parametrize("yaw", [-45, 45])
def test_a_wide_turn_is_retouched_on_the_side_that_comes_into_view(changed, editor, hopper, yaw):
    change, points = changed(hopper, yaw=yaw), turned_points(editor, hopper, yaw)
    columns = np.nonzero(change > 15)[1]
    assert len(columns) > 1000
    assert np.sign(yaw) * (points[:, 0].mean() - np.median(columns)) > 30
    assert at(change, points[list(landmarks.IBUG_68[27:])]).max() <= 3
    assert not change[450:].any()


def test_the_retoucher_leaves_an_added_fringe(changed, editor, collins):
    forehead = turned_points(editor, collins, -45)[[10, 151, 337, 338, 297, 299, 332, 333]]
    assert at(changed(collins, yaw=-45, add="bangs"), forehead).mean() < 2


def test_a_face_made_from_a_profile_is_retouched_all_over(changed, editor, data_dir):
    rgb = photos.read(next(data_dir.glob("london/neutral_left_profile/101_*"))).rgb
    features = turned_points(editor, rgb, 0)[list(landmarks.IBUG_68[27:])]
    assert at(changed(rgb, yaw=0), features).mean() > 4


def test_the_line_between_mirrored_halves_is_retouched(changed, editor, data_dir):
    rgb = photos.read(next(data_dir.glob("london/neutral_left_3quarter/092_*"))).rgb
    change, points = changed(rgb, yaw=0), turned_points(editor, rgb, 0)
    assert at(change, points[list(landmarks.IBUG_68[27:31])]).mean() > 3
    assert at(change, points[list(landmarks.LEFT_EYE)]).mean() < 1


def test_a_record_of_a_turn_is_in_line_with_its_truth(tmp_path, editor, layout, collins):
    side_view = editor.edit(collins, yaw=40)
    row = crops.stored(side_view, editor.stages.find(side_view)[0], layout)
    for kind in ("shapes", "people"):
        with records.Writer(tmp_path / kind, records.Manifest(kind, layout.name)) as writer:
            writer.add(
                "train", row | dict.fromkeys(("name", "group", "person", "sitting"), "photo")
            )
    tool = Path(__file__).parents[1] / "tools/make_turn_records.py"
    flags = ["--shapes=shapes", "--people=people", "--out=out"]
    subprocess.run([sys.executable, tool, *flags], cwd=tmp_path, check=True)

    source = TurnBatches(records.Records(tmp_path / "out", "turns", layout.name), "train", 1)
    batch = {name: value.numpy()[0] for name, value in source(np.int64([0, 0])).items()}
    error, (_, down, _, free) = np.abs(batch["drawn"] - batch["truth"]), batch["guide"].T
    fixed = ((down > 0) & (free == 0)).T
    assert min(fixed.mean(), (free > 0.9).mean()) > 0.03
    assert error[fixed].mean() < 0.06
    assert error[fixed].mean() < error[free.T > 0.9].mean()
