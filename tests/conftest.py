import os
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from matplotlib import cbook
from PIL import Image
from skimage import data

# Its flags would be lost if it were first imported while a test has the flags saved.
from tensorflow_graphics.util import tfg_flags  # noqa: F401

import tf_pose3d
from tf_pose3d import cli, photos
from tf_pose3d.store import Store

hypothesis.settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def cache_folder(tmp_path_factory):
    """Keeps the tests' graphs out of the user's own cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def weights():
    return Store()


@pytest.fixture(scope="session")
def layout(weights):
    return weights.layout


@pytest.fixture(scope="session")
def editor():
    return tf_pose3d.load()


@pytest.fixture(scope="session")
def collins():
    """A smiling, nearly frontal face without glasses, 256 px square."""
    return np.ascontiguousarray(data.astronaut()[:256, 96:352])


@pytest.fixture(scope="session")
def hopper():
    """A frontal face with glasses and a closed mouth."""
    return photos.read(Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))).rgb


@pytest.fixture(scope="session")
def data_dir():
    if "TF_POSE3D_DATA" not in os.environ:
        pytest.skip("TF_POSE3D_DATA does not name the folder of data sets")
    return Path(os.environ["TF_POSE3D_DATA"])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, editor, collins):
    """Runs the command in a folder with in/a.png, on the editor that is already warm."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "_editor", lambda _: editor)
    Path("in").mkdir()
    Image.fromarray(collins).save("in/a.png")

    def run(command):
        try:
            status = cli.main(command.split())
        except SystemExit as stop:
            status = stop.code
        out, errors = capsys.readouterr()
        return status, out.splitlines(), errors.splitlines()

    return run
