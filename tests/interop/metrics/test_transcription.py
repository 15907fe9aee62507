"""The word error rate of a tiny recognizer, against counts made by hand."""

from pathlib import Path

import pytest
from speech import RATE, recognizer, say
from support import cli, cli_json, refusal

COMPARE = ["compare", "model", "deaf/model.onnx", "--data", "sounds"]
TABLE = 'file_name,transcription\none.wav,"Abba, cab!"\nmore/two.wav,ba a aa c\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The second model takes C for the token <i>. Both have windows of ten characters."""
    monkeypatch.chdir(tmp_path)
    recognizer(Path("model/model.onnx"), RATE)
    recognizer(Path("deaf/model.onnx"), RATE, hears_c_as="<i>")
    say(Path("sounds/one.wav"), "ABBA CAB")
    say(Path("sounds/more/two.wav"), "BA A AA   B")


def assert_counted_by_hand(task):
    # CAB becomes the two words "i" and "ab", and the float model ends the second recording on B.
    assert task == {
        "kind": "transcription",
        "word_error_rate": pytest.approx(100 * 2 / 6),
        "words": 6,
        "word_error_rate_float": pytest.approx(100 * 1 / 6),
        "word_error_rate_quantized": pytest.approx(100 * 3 / 6),
        "words_in_transcripts": 6,
    }


def test_words_are_counted_against_the_float_model_and_the_transcripts():
    Path("sounds/metadata.csv").write_text(TABLE)
    report = cli_json(*COMPARE)
    assert_counted_by_hand(report["task"])
    assert (report["samples"], report["data_warnings"]) == (3, [])
    assert report["figures"]["word_error_rate"] == report["task"]["word_error_rate"]
    assert report["verdict"]["grade"] == "poor"
    worst = report["worst_samples"][0]
    assert (worst["float_text"], worst["quantized_text"]) == ("ABBA CAB", "ABBA <i>AB")
    assert worst["transcript"] == "Abba, cab!"
    result = cli(*COMPARE, "--max-wer", "30", expect=1)
    assert "ABBA [CAB]" in result.stdout
    assert "33.33%, above 30.00%" in result.stdout + result.stderr


@pytest.mark.parametrize(
    "files",
    [
        {"metadata.csv": "Text;File name\r\nAbba, cab!;one.wav\r\nba a aa c;more\\two.wav\r\n"},
        {
            "metadata.csv": "file_name,sentence\n./one.wav,abba cab",
            "more/metadata.jsonl": '{"file_name": "two.wav", "transcript": "ba a aa c"}',
        },
    ],
)
def test_tables_as_people_save_them(files):
    for name, text in files.items():
        Path("sounds", name).write_bytes(text.encode("utf-16" if ";" in text else "utf-8-sig"))
    assert_counted_by_hand(cli_json(*COMPARE)["task"])


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (TABLE.replace('"', ""), "line 2 has 3 cells"),
        (TABLE + "one.wav,abba\n", "line 4 gives 'one.wav' a second transcript"),
        (TABLE.replace(".wav", ""), "none of the files that it names"),
        ("one.wav|abba cab\n", "no heading 'file_name'"),
    ],
)
def test_a_doubtful_table_is_refused(table, words):
    Path("sounds/metadata.csv").write_text(table)
    assert words in refusal(*COMPARE)


def test_rows_and_recordings_without_a_partner_are_named():
    Path("sounds/metadata.csv").write_text(TABLE.replace("more/", ""))
    report = cli_json(*COMPARE)
    assert report["task"]["words_in_transcripts"] == 2
    stray, lacking = report["data_warnings"]
    assert "'two.wav' on line 3" in stray
    assert "no transcript for 1 recording: 'two.wav'" in lacking


@pytest.mark.parametrize(("samples", "words_in_transcripts"), [(6, 6), (2, 4), (1, None)])
def test_a_draw_scores_only_whole_recordings_against_transcripts(samples, words_in_transcripts):
    say(Path("sounds/zlong.wav"), "ABAB BABA " * 9)
    Path("sounds/metadata.csv").write_text(TABLE + "zlong.wav," + "abab baba " * 9)
    report = cli_json(*COMPARE, "--samples", samples)
    assert report["samples"] == samples
    assert report["task"].get("words_in_transcripts") == words_in_transcripts


def test_the_search_meets_a_goal_and_the_report_shows_texts_as_text():
    for number in range(9):
        say(Path(f"sounds/{number}.wav"), "CAB " + "AB"[number % 2] * (1 + number // 2))
    arguments = ["model", "--data", "sounds", "-o"]
    report = cli_json("quantize", *arguments, "out.onnx", "--auto", "--max-wer", "0")
    assert report["task"]["word_error_rate"] == 0

    rows = "".join(f"{number}.wav,<script>cab a\n" for number in range(9))
    Path("sounds/metadata.csv").write_text("file_name,text\n" + rows)
    cli("report", *arguments, "out.html", "--weights", "int4:tensor")
    page = Path("out.html").read_text()
    assert "<mark>CAB</mark>" in page
    assert "&lt;script&gt;cab a" in page


def test_without_a_vocabulary_there_is_no_rate():
    Path("model/vocab.json").unlink()
    assert "the task is 'classification'" in refusal(*COMPARE, "--max-wer", "5")
    assert "vocab.json" in refusal(*COMPARE, "--task", "transcription")
