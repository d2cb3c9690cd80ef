"""Inputs on which the reference scorers crash, misread or disagree."""

import json

import pytest

import mottrack


def row(frame, identity, x=0, width=10, end="1,1,1"):
    return f"{frame},{identity},{x},0,{width},10" + f",{end}" * bool(end)


def result(frame, identity, x=0, width=10, end="1,-1,-1,-1"):
    return row(frame, identity, x, width, end)


def held(*frames, identity=1, x=0):
    return [row(frame, identity, x) for frame in frames]


def found(*frames, identity=1, x=0):
    return [result(frame, identity, x) for frame in frames]


def pair(end):
    return [row(1, 1), row(1, 2, 50, end=end)]


BOTH_FOUND = [result(1, 1), result(1, 2, 50)]
RETURN = [result(1, 1), result(3, 1, width=6), result(3, 2)]
# truth, tracks, rules, the figures, and those that differ with --official
CASES = {
    "MOTP is mean IoU": (held(1), [result(1, 1, width=8)], "auto", {"MOTP": 80}, {}),
    "a distractor excuses a box": (pair("0,7,1"), BOTH_FOUND, "auto", {"FP": 0, "MOTA": 100}, {}),
    "class 6 is no distractor in MOT17": (pair("0,6,1"), BOTH_FOUND, "auto", {"FP": 1}, {}),
    "class 6 is one in MOT20": (pair("0,6,1"), BOTH_FOUND, "MOT20", {"FP": 0}, {}),
    "an own class 3 counts": (pair("1,3,1"), BOTH_FOUND, "auto", {"TP": 2, "MOTA": 100}, {}),
    "an own class 7 counts": (pair("1,7,1"), BOTH_FOUND, "auto", {"TP": 2, "MOTA": 100}, {}),
    "MOT17 rules on demand": (pair("1,3,1"), BOTH_FOUND, "MOT17", {"TP": 1, "FP": 1}, {}),
    "flag 0 excuses nothing": (pair("0,1,1"), BOTH_FOUND, "auto", {"FP": 1}, {}),
    "flag 0.5 is 0": (pair("0.5,1,1"), BOTH_FOUND, "auto", {"FP": 1}, {}),
    "flag -1 counts": (pair("-1,1,1"), BOTH_FOUND, "auto", {"TP": 2}, {}),
    "scores are not flags": ([result(1, 1, end="0.9,-1,-1,-1")], found(1), "auto", {"TP": 1}, {}),
    "visibility 0": ([row(1, 1, end="1,1,0")], found(1), "auto", {"TP": 1}, {}),
    "visibility -1": ([row(1, 1, end="1,1,-1")], found(1), "auto", {"TP": 1}, {}),
    "MOT15 truth": ([row(1, 1, end="1,-1,-1,-1")], found(1), "auto", {"MOTA": 100}, {}),
    "a world position is no class": ([row(1, 1, end="1,4.5,5.5,0")], found(1), "auto", {"MOTA": 100}, {}),
    "a class in a result": (held(1), [result(1, 1, end="1,2,-1,-1")], "auto", {"MOTA": 100}, {}),
    "return after a gap": (
        held(1, 2, 3), [*RETURN, result(2, 9, 50)], "auto", {"IDSW": 0, "MOTA": 0}, {"IDSW": 1, "MOTA": -100 / 3}
    ),
    "return after an empty frame": (held(1, 2, 3), RETURN, "auto", {"IDSW": 0, "MOTA": 100 / 3}, {}),
    "Frag over an empty frame": (held(1, 2, 3), found(1, 3), "auto", {"Frag": 1}, {"Frag": 0}),
    "Frag over a gap in the truth": (
        held(1, 3) + held(1, 2, 3, identity=2, x=50), found(1, 3) + found(1, 2, 3, identity=2, x=50),
        "auto", {"Frag": 0}, {"Frag": 1},
    ),
    "exactly 80% tracked": (held(1, 2, 3, 4, 5), found(1, 2, 3, 4), "auto", {"MT": 1, "PT": 0}, {"MT": 0, "PT": 1}),
    "exactly 20% tracked": (held(1, 2, 3, 4, 5), found(1), "auto", {"PT": 1}, {}),
    "most matches or most overlap": (
        [row(1, i, 3 * i) for i in range(3)], [result(1, i, 3 * i + 3) for i in range(3)],
        "auto", {"TP": 3, "IDF1": 100}, {"TP": 2},
    ),
    "IoU of exactly 0.5": (held(1), [result(1, 1, width=5)], "auto", {"TP": 1, "HOTA": 1000 / 19}, {}),
    "no results": (held(1, 2), [], "auto", {"MOTA": 0, "MOTP": 0, "IDF1": 0, "HOTA": 0, "FN": 2, "ML": 1}, {}),
    "no truth": ([], found(1, 2), "auto", {"MOTA": 0, "HOTA": 0, "FP": 2}, {}),
    "no truth that counts": ([row(1, 1, end="0,1,1")], found(1), "auto", {"MOTA": 0, "FP": 1}, {}),
    "nothing at all": ([], [], "MOT17", {"MOTA": 0, "IDF1": 0, "HOTA": 0}, {}),
    "a frame without truth": (held(1), found(1, 2), "auto", {"FP": 1, "MOTA": 0}, {}),
    "a late frame of unknown length": (held(1), found(1, 11), "auto", {"FP": 1}, {}),
    "both count from 0": (held(0, 1), found(0, 1), "auto", {"MOTA": 100}, {}),
    "a huge id": (held(1), found(1, identity=10**12), "auto", {"MOTA": 100}, {}),
    "neighbouring huge ids": (held(1, 2), [result(1, 2**62), result(2, 2**62 + 1)], "auto", {"IDSW": 1}, {}),
    "a huge frame": (held(1, 99_000_000), found(1, 99_000_000), "auto", {"MOTA": 100}, {}),
    "six columns": ([row(1, 1, end="")], [result(1, 1, end="")], "auto", {"MOTA": 100}, {}),
    "seven columns": ([row(1, 1, end="1")], found(1), "auto", {"MOTA": 100}, {}),
    "a negative score": (held(1), [result(1, 1, end="-2,-1,-1,-1")], "auto", {"TP": 1}, {}),
    "comma and space": (held(1), [result(1, 1).replace(",", ", ")], "auto", {"MOTA": 100}, {}),
    "eleven columns": (held(1), [result(1, 1) + ",0"], "auto", {"MOTA": 100}, {}),
    "a box without area": (held(1), [result(1, 1, 2, width=0)], "auto", {"FP": 1, "FN": 1}, {}),
    "truth against itself": (pair("0,7,1"), pair("0,7,1"), "auto", {"MOTA": 100, "HOTA": 100}, {}),
}  # fmt: skip
REFUSED = {
    "an id twice in the tracks": (held(1), found(1, 1), "tracks.txt:2: id 1 appears twice in frame 1"),
    "an id twice in the truth": (held(1, 2, 2), found(1), "truth.txt:3: id 1 appears twice in frame 2"),
    "the id -1": (held(1, 2), [result(1, 5), result(2, -1)], "tracks.txt:2: id is -1"),
    "a NaN box": (held(1), [result(1, 1), result(2, 1, x="nan")], "tracks.txt:2: left is 'nan'"),
    "one side from 0": (held(1, 2), found(0, 1), "tracks.txt:1: frames start at 0 here, and at 1 in the truth"),
}


@pytest.fixture
def files(tmp_path):
    def write(truth, tracks):
        for name, rows in (("truth", truth), ("tracks", tracks)):
            (tmp_path / f"{name}.txt").write_text("".join(f"{line}\n" for line in rows))
        return tmp_path / "truth.txt", tmp_path / "tracks.txt"

    return write


@pytest.mark.parametrize("official", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_figures(files, case, official):
    truth, tracks, rules, expected, changes = CASES[case]
    scores = mottrack.evaluate(*files(truth, tracks), rules=rules, official=official, amota=True)
    expected = expected | changes if official else expected
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    json.dumps(scores.to_dict(), allow_nan=False)


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_name_the_line(files, refusal, case):
    truth, tracks, message = REFUSED[case]
    files(truth, tracks)
    assert message in refusal("eval", "--truth", "truth.txt", "--tracks", "tracks.txt")


def test_a_frame_past_the_sequence_is_refused(files, refusal, tmp_path):
    files(held(1), found(1, 11))
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nseqLength=10\n")
    assert "tracks.txt:2: frame 11 is past the end" in refusal("eval", "--truth", "truth.txt", "--tracks", "tracks.txt")


def test_one_side_can_count_from_zero(files):
    assert mottrack.evaluate(*files(held(1, 2), found(0, 1)), first_frame=0, apply_to="tracks")["MOTA"] == 100


def test_two_tables_must_agree_on_their_first_frame(files):
    header = "frame,id,left,top,width,height"
    paths = files([header, "0,1,0,0,9,9", "1,1,20,0,9,9"], [header, "1,1,20,0,9,9"])
    with pytest.raises(mottrack.InputError, match="give --first-frame 0 if both"):
        mottrack.evaluate(*paths)
    assert mottrack.evaluate(*paths, first_frame=0)["TP"] == 1


def test_mot17_rules_refuse_truth_without_classes(files):
    with pytest.raises(mottrack.SettingsError, match="use --rules MOT15"):
        mottrack.evaluate(*files([row(1, 1, end="1,4.5,5.5,0")], found(1)), rules="MOT17")


def test_every_row_that_is_left_out_is_counted(files):
    truth = [*pair("1,7,1"), row(1, 3, 80, end="0,1,1")]
    notes = " ".join(mottrack.evaluate(*files(truth, BOTH_FOUND), rules="MOT17").notes)
    for cause in (
        "MOT17 rules",
        "1 row of the truth flagged 0",
        "1 row of the truth in class 7",
        "1 row of the tracks",
    ):
        assert cause in notes


def test_a_pile_of_boxes_is_refused(files):
    pile = [row(1, identity) for identity in range(1500)]
    with pytest.raises(mottrack.LimitError, match="limit"):
        mottrack.evaluate(*files(pile, pile))
