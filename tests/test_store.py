import functools
import zlib

import pytest

from tf_pose3d import attributes
from tf_pose3d.editing.window import Window
from tf_pose3d.networks import shape, tc_gan


# Checksums of the arrays' shapes in release 0.1.0's files, whose only option is the width.
@pytest.mark.parametrize(
    ("name", "width", "checksum"),
    [("shape", 32, 1526946449), ("tc_gan", 16, 689490057), ("bangs.add", 16, 2850100371)],
)
def test_the_first_releases_weight_files_still_fit_their_networks(layout, name, width, checksum):
    builders = {
        "shape": functools.partial(shape.build, layout),
        "tc_gan": tc_gan.build,
        **Window(attributes.find("bangs"), layout).builders(),
    }
    shapes = [weight.shape for weight in builders[name](width=width).get_weights()]
    assert zlib.crc32(str(shapes).encode()) == checksum
