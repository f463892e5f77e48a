import dataclasses
import json
import subprocess
import sys
from pathlib import Path, PurePath

import cv2
import keras
import numpy as np
import pytest
from PIL import Image

import tf_pose3d
from tf_pose3d.data import made_up, people, records
from tf_pose3d.data.pair_batches import PairBatches
from tf_pose3d.editing import rotation
from tf_pose3d.errors import InputError
from tf_pose3d.networks import capg
from tf_pose3d.training import loop, losses
from tf_pose3d.training.settings import Settings

TABLE_1 = {
    "conv0": (128, 128, 64), "conv1": (64, 64, 64), "conv2": (32, 32, 128), "conv3": (16, 16, 256),
    "conv4": (8, 8, 512), "fc1": (512,), "maxout": (256,), "fc2": (8, 8, 64),
    "dc0.1": (32, 32, 32), "dc0.2": (64, 64, 16), "dc0.3": (128, 128, 8), "dc1": (16, 16, 512),
    "dc2": (32, 32, 256), "dc3": (64, 64, 128), "dc4": (128, 128, 64), "conv5": (32, 32, 3),
    "conv6": (64, 64, 3), "conv7": (128, 128, 64), "conv8": (128, 128, 32), "conv9": (128, 128, 3),
}  # fmt: skip


def test_the_generator_is_table_1():
    network = capg.generator(64, "paper")
    assert {name: network.get_layer(name).output.shape[1:] for name in TABLE_1} == TABLE_1
    deconvs = [x for x in network.layers if isinstance(x, keras.layers.Conv2DTranspose)]
    # The channels that each takes in are the sum of its row's inputs.
    assert sorted(x.input.shape[-1] for x in deconvs) == [16, 32, 64, 211, 419, 576, 768]
    additions = sum(isinstance(op, keras.src.ops.numpy.Add) for op in network.operations)
    assert additions == 5 + 2 * 4  # residual blocks


@pytest.mark.parametrize("condition", [3, 5])
def test_the_discriminators_are_table_2(condition):
    network = capg.discriminator(condition, 64)
    shapes = [network.get_layer(f"conv{level}").output.shape[1:] for level in range(5)]
    assert shapes == [(64, 64, 64), (32, 32, 128), (16, 16, 256), (8, 8, 512), (7, 7, 512)]
    assert network.output_shape == (None, 6, 6, 1)


def test_the_losses_by_hand():
    target = np.tile(np.float32([0, 1])[:, None], (1, 4, 2, 1))
    assert losses.pixel([np.full((1, 2, 2, 1), 0.5, "f"), 0 * target], target) == 0.25
    features = [np.float32([[3, 4], [0, 0]]), np.float32([[1], [2]])]
    assert losses.identity(features, [0 * x for x in features]) == 15
    assert float(losses.contrastive(np.eye(2, dtype="f"), 1)) == pytest.approx(np.log(1 + 1 / np.e))


def test_a_heatmap_is_a_bell_on_its_landmark():
    points = np.tile(np.float32([20.5, 90.5, 0]) / 64 - 1, (468, 1))
    bell = rotation.heatmaps(points).numpy()
    assert bell.shape == (128, 128, 5)
    np.testing.assert_allclose(bell[90, [20, 22], 0], [1, np.exp(-0.5)], atol=1e-5)


@pytest.mark.parametrize("yaw", [-37.5, 0, 22.5])
def test_a_turned_crop_is_read_back(editor, collins, yaw):
    crop = editor.edit(collins, yaw=yaw, method="capg")
    assert crop.shape == (128, 128, 3)
    assert editor.faces(crop)[0].pose[0] == pytest.approx(yaw, abs=8)


def test_the_command_adds_attributes_before_it_turns(run, editor):
    assert run("edit in --out out --method capg --yaw 20 --add sunglasses")[0] == 0
    assert editor.faces(np.asarray(Image.open("out/a.png")))[0].attributes["sunglasses"] > 0.5
    status, _, errors = run("edit in --out out --method capg --roll 5")
    assert status == 2 and "upright crop" in errors[-1]


def test_the_printed_generator_trains_with_a_users_embedder(tmp_path, weights, collins):
    grey = keras.Input((32, 32, 1))
    keras.Model(grey, keras.layers.Dense(4)(keras.layers.Flatten()(grey))).save(
        tmp_path / "e.keras"
    )
    made_up.write(tmp_path / "records", "people", weights.layout)
    settings = Settings("capg", "paper", width=2, steps=1, batch_size=2, precision="float32")
    settings = dataclasses.replace(settings, embedder=f"{tmp_path}/e.keras")
    loop.train(settings, weights, tmp_path / "records", tmp_path / "run")
    crop = tf_pose3d.load(tmp_path / "run").edit(collins, yaw=10, method="capg")
    assert crop.shape == (128, 128, 3) and crop.std() > 0
    missing = dataclasses.replace(settings, embedder="none.keras")
    with pytest.raises(InputError, match="not a Keras model"):
        loop.train(missing, weights, tmp_path / "records", tmp_path / "other")


def test_multi_pies_views_pair_by_all_but_their_camera():
    view = people.LAYOUTS["multi_pie"]
    front, side, darker, late = (
        view(PurePath(f"session01/{name}.png"))
        for name in ("001_01_01_051_07", "001_01_01_240_07", "001_01_01_240_03", "201_01_01_051_07")
    )
    assert front == side != darker
    assert (darker.person, front.split, late.split) == ("001", "train", "test")
    assert view(PurePath("001_01_01_081_07.png")) is None


def test_a_folder_of_people_gives_pairs_of_one_person(tmp_path, layout, collins, hopper):
    for name, rgb in {"a/1": collins, "a/2": collins[:, ::-1], "b/1": hopper, "c": hopper}.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(f"{tmp_path}/in/{name}.png", rgb)
    tool = Path(__file__).parents[1] / "tools/make_people_records.py"
    subprocess.run([sys.executable, tool, "--source=in", "--out=out"], cwd=tmp_path, check=True)
    assert list(json.loads((tmp_path / "out/manifest.json").read_text())["skipped"]) == ["c.png"]
    stored = records.Records(tmp_path / "out", "people", layout.name)
    batch = PairBatches(stored, "train", layout, 4, "sitting")(np.array([0, 1]))
    source, target = batch["crops"].numpy().swapaxes(0, 1)
    assert np.abs(source - target[:, :, ::-1]).mean() < 0.06 < np.abs(source - target).mean()
