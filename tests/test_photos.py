import struct
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageCms

from tf_pose3d import photos
from tf_pose3d.errors import InputError

ORIENTATION, GPS = 0x0112, 0x8825
T = Image.Transpose
STORED_AS = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


@pytest.fixture
def image(collins):
    return Image.fromarray(collins[:200])


@pytest.mark.parametrize("orientation", STORED_AS)
def test_every_orientation_is_read_upright(tmp_path, image, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    image.transpose(STORED_AS[orientation]).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(photos.read(tmp_path / "a.png").rgb, image)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        *((mode, "a.png") for mode in ("L", "LA", "P", "RGBA")),
        *(("RGB", f"a.{suffix}") for suffix in ("webp", "tiff", "bmp", "heic", "JPG")),
        ("CMYK", "a.jpg"),
    ],
)
def test_every_kind_reads_like_its_rgb_twin_and_can_be_written(tmp_path, image, mode, name):
    image.convert(mode).save(tmp_path / name, quality=95)
    photos.write(tmp_path / "out" / name, photos.read(tmp_path / name))
    again = photos.read(tmp_path / "out" / name)
    assert np.abs(again.rgb - np.int32(image.convert(mode).convert("RGB"))).mean() < 3
    assert (again.alpha is not None) == ("A" in mode)


def test_16_bits_are_scaled(tmp_path):
    Image.fromarray(np.uint16([[0, 128 * 257, 65535]])).save(tmp_path / "a.png")
    assert photos.read(tmp_path / "a.png").rgb[0, :, 0].tolist() == [0, 128, 255]


def test_the_colour_profile_is_kept_and_the_location_is_not(tmp_path, image):
    profile, exif = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), Image.Exif()
    exif.get_ifd(GPS)[1] = "N"
    image.save(tmp_path / "a.jpg", icc_profile=profile, exif=exif)
    photos.write(tmp_path / "b.jpg", photos.read(tmp_path / "a.jpg"))
    with Image.open(tmp_path / "b.jpg") as written:
        assert written.info["icc_profile"] == profile
        assert not written.getexif()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "heic", "avif"])
def test_an_output_says_that_a_model_made_part_of_it(tmp_path, collins, suffix):
    photos.write(tmp_path / f"a.{suffix}", photos.Photo(collins[:32, :32]))
    with Image.open(tmp_path / f"a.{suffix}") as written:
        description = ElementTree.fromstring(written.info["xmp"])[0][0]
    kind = description.get("{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}DigitalSourceType")
    assert kind.endswith("/compositeWithTrainedAlgorithmicMedia")


@pytest.mark.parametrize("side", [14200, 60000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(InputError, match="200 megapixels"):
        photos.read(tmp_path / "a.png")
