"""Whole runs in processes of their own: on two devices, on two workers, and killed."""

import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import tensorflow as tf

from tf_pose3d.data import made_up
from tf_pose3d.errors import InputError
from tf_pose3d.training import devices, loop
from tf_pose3d.training.settings import Settings

COMMON = {"width": 4, "steps": 3, "batch_size": 4, "precision": "float32", "clip_norm": 0.05}
RUNS = {
    "tc_gan": {"network": "tc_gan", "r1": 0.25, "learning_rate": 0.01, "optimizer": "muon"},
    "smile.add": {"network": "3da_gan", "attribute": "smile", "learning_rate": 0.01},
    "shape": {"network": "shape", "learning_rate": 0.01, "weight_decay": 0.1},
}
TWO_CPUS = """
import runpy, tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
runpy.run_module("tf_pose3d.train", run_name="__main__")
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory, weights):
    """Returns a function that trains on one device, and gives its flags and weights."""
    made = {}

    def run(name):
        if name not in made:
            folder, settings = tmp_path_factory.mktemp("alone"), {**COMMON, **RUNS[name]}
            made_up.write(folder, loop.TRAINERS[settings["network"]].records_kind, weights.layout)
            loop.train(Settings(**settings), weights, folder, folder)
            flags = [f"--flagfile={folder}/{name.partition('.')[0]}.cfg", f"--records={folder}"]
            made[name] = flags, weights_in(folder, name)
        return made[name]

    return run


def weights_in(folder, name):
    with np.load(folder / f"{name}.npz") as stored:
        return np.concatenate([stored[k].ravel() for k in stored if k != "header"]).astype(float)


def assert_same(found, expected):
    # A step is 2.5e-4 or more. Sums in another order can flip one whose gradient is next to 0.
    assert np.isclose(found, expected, rtol=1e-3, atol=2e-5).mean() > 0.995


@pytest.mark.parametrize("name", ["smile.add", "shape"])
def test_two_devices_end_with_the_weights_of_one(tmp_path, run, name):
    flags, expected = run(name)
    subprocess.run([sys.executable, "-c", TWO_CPUS, *flags, f"--run_dir={tmp_path}"], check=True)
    assert_same(weights_in(tmp_path, name), expected)


def test_two_workers_end_with_the_weights_of_one(tmp_path, run):
    flags, expected = run("tc_gan")
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{x.getsockname()[1]}" for x in (a, b)]}
    command, workers = (
        [sys.executable, "-m", "tf_pose3d.train", *flags, f"--run_dir={tmp_path}"],
        [],
    )
    try:
        for index in range(2):
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            env = {**os.environ, "TF_CONFIG": config, "no_grpc_proxy": "127.0.0.1"}
            workers.append(subprocess.Popen(command, env=env))
        assert [worker.wait(600) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    assert_same(weights_in(tmp_path, "tc_gan"), expected)
    assert len(list(tmp_path.glob("logs/tc_gan/events*"))) == 1


def test_a_batch_that_does_not_divide_is_refused():
    class Three(tf.distribute.OneDeviceStrategy):
        num_replicas_in_sync = 3

    with pytest.raises(InputError, match="batch_size=16 cannot be shared evenly among 3"):
        devices.check_batch(16, Three("cpu"))


def test_a_killed_run_goes_on_as_if_unbroken(tmp_path, run):
    flags, expected = run("tc_gan")
    command = [sys.executable, "-m", "tf_pose3d.train", *flags, f"--run_dir={tmp_path}"]
    with subprocess.Popen([*command, "--save_every=1"]) as process:
        while not list(tmp_path.glob("checkpoints/tc_gan/ckpt-2*")):  # It is being written.
            assert process.poll() is None
            time.sleep(0.001)
        process.kill()
    assert tf.train.latest_checkpoint(tmp_path / "checkpoints/tc_gan")[-2:] in ("-1", "-2")
    subprocess.run(command, check=True)
    assert_same(weights_in(tmp_path, "tc_gan"), expected)
