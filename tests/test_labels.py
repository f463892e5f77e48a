import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_pose3d import attributes
from tf_pose3d.data import labels
from tf_pose3d.errors import InputError


@given(
    truth=st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=4),
    words=st.sampled_from([("-1", "1"), ("0", "1"), ("no", "Yes"), ("FALSE", "true")]),
    delimiter=st.sampled_from([",", ";", "\t", ", "]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
    case=st.sampled_from([str.lower, str.upper]),
)
def test_every_spelling_of_a_table_reads_alike(
    tmp_path_factory, truth, words, delimiter, newline, mark, case
):
    rows = [["file", "Smile", "Wearing Hat"]]
    rows += [[f"é {i}.jpg", *(words[value] for value in row)] for i, row in enumerate(truth)]
    path = tmp_path_factory.mktemp("table") / "labels.csv"
    path.write_bytes((mark + case(newline.join(map(delimiter.join, rows)))).encode())
    expected = {f"é {i}.jpg": list(row) for i, row in enumerate(truth)}
    assert labels.read(path) == (["smile", "wearing_hat"], expected)


def test_celebas_own_list_is_read(tmp_path):
    (tmp_path / "list.txt").write_text("1\n5_o_Clock_Shadow Bangs \n000001.jpg -1  1\n")
    expected = (["5_o_clock_shadow", "bangs"], {"000001.jpg": [0, 1]})
    assert labels.read(tmp_path / "list.txt") == expected


def test_names_match_however_their_accents_and_spaces_are_encoded():
    assert labels.key("Zoe\u0308\u00a0A.jpg") == labels.key("zoë a.jpg")


def test_a_blank_cell_is_unknown(tmp_path):
    (tmp_path / "t.csv").write_text("file,smile\na.jpg,\n")
    assert math.isnan(labels.read(tmp_path / "t.csv").rows["a.jpg"][0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "first row"),
        ("a.jpg,1\nb.jpg,0", "first row"),
        ("a.jpg,-1\nb.jpg,1", "first row"),
        ("file,smile,Smile\n", "first row"),
        ("file,smile\n\na.jpg,maybe", "line 3: 'maybe'"),
        ("file,smile,bangs\na.jpg,1", "line 2: 1 labels, not 2"),
        ("file,smile\na.jpg,1\nA.JPG,0", "line 3: A.JPG is listed again"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        labels.read(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("given_as", "code"),
    [
        ("Smile", [0, 0, 0, 0, 1, 0]),
        ("Wearing_Lipstick", [0, 0, 1, 0, 0, 0]),
        ("smile, bangs,", [0, 0, 0, 0, 1, 1]),
        (["5 o'clock shadow", "Eyeglasses"], [0, 1, 0, 1, 0, 0]),
    ],
)
def test_attribute_names_are_understood_as_typed(given_as, code):
    assert attributes.code(given_as, [], 1.0) == code
    assert attributes.code([], given_as, 0.5) == [-0.5 * bit for bit in code]


@pytest.mark.parametrize(
    "text",
    [
        "smile,file\n1E+00,a.jpg\n0.00,b.jpg\nNA,c.jpg",
        ",file,note,smile\n0,a.jpg,checked,1\n1,b.jpg,,0\n2,c.jpg,blurry,",
    ],
)
def test_columns_may_be_in_any_order_and_among_notes(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    table = labels.read(tmp_path / "t.csv")
    assert table.names == ["smile"]
    assert str(table.rows) == "{'a.jpg': [1.0], 'b.jpg': [0.0], 'c.jpg': [nan]}"
