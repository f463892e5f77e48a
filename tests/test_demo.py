"""The web page, in a real browser."""

import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tf_pose3d import errors, photos

CHROMIUM = shutil.which("chromium")
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE = 300_000  # milliseconds: the first edit traces its graphs

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    temporary = tmp_path_factory.mktemp("server")
    command = [sys.executable, "-m", "tf_pose3d.cli", "demo"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(temporary)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),  # noqa: PLW1509
    ) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
    assert not [path for path in temporary.rglob("*") if path.suffix in (".png", ".glb")]


@pytest.fixture
def page(address):
    if not CHROMIUM:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page, outside = browser.new_page(viewport={"width": 1500, "height": 1050}), []
        page.set_default_timeout(PATIENCE)
        elsewhere = re.compile(f"^(?!{re.escape(address)})http")
        page.route(elsewhere, lambda route: (outside.append(route.request.url), route.abort()))
        page.goto(address)
        yield page
        browser.close()
    assert not outside


def download(page, what):
    with page.expect_download() as started:
        page.get_by_text(f"Download the {what}").click()
    return Path(started.value.path())


def test_the_page_edits_the_chosen_face_as_python_does(page, editor, collins, tmp_path):
    pair = np.hstack([collins, collins[:, ::-1]])
    Image.fromarray(pair).save(tmp_path / "pair.png")
    page.locator("input[type=file]").set_input_files(tmp_path / "pair.png")
    after = page.locator("img[src$='edited.png']")

    def shown_after(action):
        """A control may fire twice, so the next picture to come can still be the last one."""
        source, old = after.get_attribute("src"), photos.read(download(page, "photo")).rgb
        action()
        while np.array_equal(new := photos.read(download(page, "photo")).rgb, old):
            expect(after).not_to_have_attribute("src", source)
            source = after.get_attribute("src")
            page.wait_for_timeout(300)  # for the button to follow the picture
        return new

    page.get_by_label("Face", exact=True).wait_for()
    edited = shown_after(lambda: page.get_by_label("number input for Sunglasses").fill("1"))
    np.testing.assert_allclose(edited, editor.edit(pair, add="sunglasses"), atol=1)

    def choose():
        page.get_by_label("Face", exact=True).click()
        page.get_by_role("option", name="2 from left").click()

    edited = shown_after(choose)
    assert (edited != pair).any(axis=(0, 2)).argmax() > len(collins)
    assert len(trimesh.load(download(page, "mesh"), "glb").geometry) == 1

    turned = shown_after(lambda: page.get_by_label("number input for Turn right").fill("25"))
    old, new = (max(editor.faces(x), key=lambda face: face.box[0]).pose[0] for x in (pair, turned))
    assert new - old == pytest.approx(25, abs=8)
    page.screenshot(path=tmp_path / "page.png")


def test_a_file_that_is_no_photo_gets_its_cause(page, tmp_path):
    (tmp_path / "text.png").write_text("text")
    page.locator("input[type=file]").set_input_files(tmp_path / "text.png")
    expect(page.get_by_text("not a photo")).to_be_visible()


def test_the_page_answers_only_to_this_computers_names(address):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert direct.open(address).status == 200
    with pytest.raises(urllib.error.HTTPError, match="400"):
        direct.open(urllib.request.Request(address, headers={"Host": "other.test"}))


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setattr(errors.importlib.util, "find_spec", lambda _: None)
    status, _, lines = run("demo")
    assert status == 2
    assert "tf-pose3d[demo]" in lines[0]
