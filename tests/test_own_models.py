"""What a user trains is what `--model` and `--baseline` then run."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tf_pose3d
from tf_pose3d import cli, photos
from tf_pose3d.data import made_up
from tf_pose3d.errors import InputError
from tf_pose3d.evaluation.baseline import Baseline
from tf_pose3d.training import loop, own_attribute
from tf_pose3d.training.settings import Settings

TINY = Settings(network="3da_gan", width=2, size=64, steps=1, batch_size=2, precision="float32")


def train(folder, weights, **changes):
    settings = dataclasses.replace(TINY, **changes)
    kind = loop.TRAINERS[settings.network].records_kind
    made_up.write(folder / "records", kind, weights.layout, label="goatee")
    loop.train(settings, weights, folder / "records", folder / "run")
    return folder / "run"


def test_a_new_attribute_in_a_drawn_region_is_edited_by_name(tmp_path, weights, collins, capsys):
    mask = np.zeros((512, 512, 4), np.uint8)
    mask[..., :3], mask[430:480, 220:292, 3] = 255, 255  # white everywhere, but mostly transparent
    Image.fromarray(mask).save(tmp_path / "mask.png")
    own = {"attribute": "Goatee", "region": f"{tmp_path}/mask.png", "like": "stubble"}
    run = train(tmp_path, weights, **own, warm_start=True, width=16)
    (tmp_path / "mask.png").unlink()
    Image.fromarray(collins).save(tmp_path / "a.png")
    command = ["edit", f"{tmp_path}/a.png", "--add", "goatee", "--out", f"{tmp_path}/out"]
    assert cli.main([*command, "--model", str(run)]) == 0
    edited = photos.read(tmp_path / "out/a.png").rgb
    assert (np.int32(edited) - collins).max() <= 3  # Like stubble, it only darkens.
    rows, columns = np.nonzero((edited != collins).any(axis=-1))
    assert 152 < rows.min() < rows.max() < 180  # Read off the photo: her chin.
    assert 105 < columns.min() < columns.max() < 150
    with pytest.raises(SystemExit):
        cli.main(command)
    assert "unknown attribute 'goatee'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"attribute": "hat"}, "needs --region"),
        ({"attribute": "hat", "region": "top"}, "named regions are eyes"),
        ({"attribute": "Smiling", "region": "lips"}, "for a new --attribute"),
        ({"attribute": "hat", "region": "hair", "like": "cap"}, "unknown attribute 'cap'"),
    ],
)
def test_a_new_attribute_that_is_not_defined_is_refused(weights, changes, cause):
    with pytest.raises(InputError, match=cause):
        own_attribute.define(dataclasses.replace(TINY, **changes), weights)


def test_a_region_on_one_side_is_not_mirrored(tmp_path, weights):
    mask = np.zeros((256, 256), np.uint8)
    mask[150:170, 170:190] = 255
    Image.fromarray(mask).save(tmp_path / "mole.png")
    for region, mirrored in ((f"{tmp_path}/mole.png", False), ("upper_lip", True)):
        settings = dataclasses.replace(TINY, attribute="mark", region=region)
        attribute = own_attribute.define(settings, weights)
        assert attribute.mirrored == mirrored
        assert np.remainder(attribute.size, 16).tolist() == [0, 0]


def test_the_papers_generator_adds_only_what_it_was_trained_for(tmp_path, weights, editor, collins):
    own = tf_pose3d.load(train(tmp_path, weights, network="stargan", attribute="lipstick"))
    change = np.abs(np.int32(own.edit(collins, add="lipstick")) - collins)
    assert change[70:90, 110:150].mean() > 10  # Untrained, it paints her forehead too.
    assert not change[200:].any()
    np.testing.assert_array_equal(*(e.edit(collins, add="sunglasses") for e in (own, editor)))


def test_a_2d_baseline_changes_its_square(tmp_path, weights, editor, collins):
    baseline = Baseline(train(tmp_path, weights, network="stargan_2d"))
    changed = baseline.add(collins, editor.stages.find(collins)[0], "bangs") != collins
    assert changed[60:180, 70:190].mean() > 0.9
    assert not changed[230:].any()
    with pytest.raises(InputError, match="holds no cyclegan_2d"):
        Baseline(Path(tf_pose3d.__file__).parent / "weights")


def test_the_papers_completion_and_shape_networks_fit_the_editor(tmp_path, weights, collins):
    for network in ("tc_gan", "shape"):
        run = train(tmp_path / network, weights, network=network, preset="paper")
        stages = tf_pose3d.load(run).stages
        sides = (
            stages.traced.completer.output_shape[1],
            stages.traced.finder.fitter.network.input_shape[1],
        )
        assert sides == ((256, 128) if network == "tc_gan" else (128, 256))
        points = weights.layout.reference * 60 + 128
        assert stages.texture(collins, points).texture.shape == (256, 256, 3)
        assert np.isfinite(stages.follow(collins, points)[0]).all()
