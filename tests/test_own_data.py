import csv

import pytest
from fabricate import counting, levels_of, touch, write_pictures, write_video
from hypothesis import given
from hypothesis import strategies as st

from rnktm_bench import InputError
from rnktm_bench._support.tabular import read_table
from rnktm_bench.loaders import ClipCSV, ClipFolder, StereoPairs

TABLE = """path,label,view,subject
clips/a.avi,walk,front,1
clips/b é.avi,walk,side,1
clips/c,sit down,front,2
clips/d.avi,walk,front,2
"""
CLIPS = [(1, 0, "1"), (1, 1, "1"), (0, 0, "2"), (1, 0, "2")]


@pytest.fixture
def listed(tmp_path):
    for level, name in enumerate(["a", "b é", "d"]):
        write_video(tmp_path / f"clips/{name}.avi", counting([level]))
    write_pictures(tmp_path / "clips/c", ["1.png", "2.png"])

    def save(text, encoding="utf-8"):
        (tmp_path / "clips.csv").write_bytes(text.encode(encoding))
        return tmp_path / "clips.csv"

    return save


@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t").rstrip(),
        lambda text: text.replace(",", " , "),
        lambda text: "Our clips, 2026,,\n\n" + text.replace("\n", ",\n,,,\n"),
        lambda text: text.replace("path,label,view,subject", "File Name,Class,Camera,Subject_ID"),
        lambda text: text.replace("/", "\\"),
        lambda text: text.replace("d.avi,walk,front,2", "d.avi,Walk ,FRONT,2.0"),
        lambda text: text.replace("clips/c", "# seated\npath,label,view,subject\n./clips/c/"),
        lambda text: "\n".join([text.split("\n")[0], *text.split("\n")[:0:-1]]),
    ],
)
def test_a_csv_reads_the_same_however_it_is_saved(listed, save):
    dataset = ClipCSV(listed(save(TABLE)))
    assert (dataset.classes, dataset.views) == (("sit down", "walk"), {"front": 0, "side": 1})
    assert [(clip.label, clip.view, clip.subject) for clip in dataset.clips] == CLIPS
    assert [levels_of(clip) for clip, _ in dataset] == [[0], [1], [0, 1], [2]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("path,label,view,subject\n", "", "has no header row"),
        ("path,label", "path,class,action", "'class' and 'action' could each be the label"),
        ("a.avi", "z.avi", "line 2: there is no .*z.avi"),
        ("d.avi", "a.avi", "line 5 lists clips/a.avi again, after line 2"),
        ("side", "", "line 3 has no view"),
        ("side", "#N/A", "line 3 has '#N/A' for its view"),
        ("sit down", "sit, down", "line 4 has more cells"),
    ],
)
def test_a_fault_in_a_csv_is_named_by_line(listed, refused, old, new, message):
    with pytest.raises(InputError, match=rf"clips\.csv: .*{message}"):
        ClipCSV(listed(TABLE.replace(old, new)))


def test_a_csv_in_another_encoding_says_how_to_save_it(listed, refused):
    assert "save it as 'CSV UTF-8'" in refused("datasets", "verify", listed(TABLE, "cp1252"))


cells = st.text(st.sampled_from('ab é"\n,;|\t'), min_size=1, max_size=6)


@given(st.lists(st.tuples(cells.filter(str.strip), cells), max_size=4), st.sampled_from(",;\t|"))
def test_what_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("left", "right"), *rows])
    found = [row for _, row in read_table(path, {"left": (), "right": ()}, ["left"])]
    assert found == [{"left": left.strip(), "right": right.strip()} for left, right in rows]


def test_folders_follow_a_pattern(tmp_path):
    for view, label in ((10, "walk"), (2, "walk"), (2, "sit")):
        write_video(tmp_path / f"cam{view}/{label}/ann_1.AVI", counting([view]))
    write_pictures(tmp_path / "cam2/sit/bob_1", ["f9.png", "f10.png"])
    touch(tmp_path, ["cam2/sit/thumbnail.jpg", "notes.txt", "cam2/sit/._ann_1.avi"])
    pattern = "cam{view}/{label}/{subject}_*"
    dataset = ClipFolder(tmp_path, pattern, protocol="2|10", split="train")
    assert [(c.label, c.view, c.subject) for c in dataset.clips] == [
        (0, 2, "ann"),
        (0, 2, "bob"),
        (1, 2, "ann"),
    ]
    assert levels_of(dataset[1][0]) == [0, 1]
    test = ClipFolder(tmp_path, pattern, protocol="2|10", split="test")
    assert (test.classes, test[0][1]) == (dataset.classes, 1)
    (((left, right), label),) = StereoPairs(ClipFolder(tmp_path, pattern))
    assert (levels_of(left), levels_of(right), label) == ([2], [10], 1)


def test_deeper_folders_are_never_guessed_at(tmp_path):
    touch(tmp_path, ["front/walk/a.mp4"])
    with pytest.raises(InputError, match=r"a\.mp4: does not fit the pattern"):
        ClipFolder(tmp_path)
    with pytest.raises(InputError, match=r"must have \{label\}"):
        ClipFolder(tmp_path, "{camera}/{label}/*")
