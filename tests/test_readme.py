"""The examples in the README and the editing page run as printed."""

import re
import shutil
from pathlib import Path

import pytest

import tf_pose3d

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/editing.md"])
def test_the_python_example_edits_its_photo(page, editor, monkeypatch):
    monkeypatch.setattr(tf_pose3d, "load", lambda: editor)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    exec(example, names := {})
    assert names["edited"].shape == names["rgb"].shape
    assert (names["edited"] != names["rgb"]).any()


def test_the_readmes_commands_write_their_files(run):
    shutil.copy("in/a.png", "their.jpg")
    shutil.copytree("in", "people/someone")
    readme = (ROOT / "README.md").read_text()
    commands = re.findall(r"tf-pose3d (\w+ (?:their\.jpg|people)[^#\n]*)", readme)
    assert len(commands) == 4
    for command in commands:
        status, (written,), _ = run(command)
        assert (status, Path(written).is_file()) == (0, True)
