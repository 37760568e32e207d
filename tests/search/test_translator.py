"""`freerun translate`, and the same from Python."""

import inspect
import os
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import freerun
from freerun import Translator
from freerun.cli.app import app
from freerun.cli.translate import translate as command
from freerun.corpus.learning import learn_subwords
from freerun.corpus.subwords import Subwords
from freerun.errors import UserError
from freerun.files import read_json, read_lines, write_json, write_lines
from freerun.search.options import DecodeOptions
from freerun.search.translate import translate_file
from toy_folders import run_example, toy_folder
from toys import number_pairs

LINES = number_pairs(6, seed=3)[0]
ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(Path(freerun.__file__).parents[1]),
    "PYTHONUNBUFFERED": "",
    "FREERUN_DEVICE": "cpu",
}


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("FREERUN_DEVICE", "cpu")


@pytest.fixture(scope="module")
def model(toy_corpus, tmp_path_factory):
    subwords = Subwords(toy_corpus / "subwords")
    return toy_folder(tmp_path_factory.mktemp("model"), subwords, steps=100)


def run(model, text, flags=""):
    arguments = ["translate", str(model), *flags.split()]
    result = CliRunner().invoke(app, arguments, input=text.encode(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout_bytes.decode().split("\n")[:-1]


def test_the_command_python_and_a_job_agree(model, tmp_path):
    write_lines(tmp_path / "in", LINES)
    translate_file(model, tmp_path / "in", tmp_path / "out", DecodeOptions(precision="fp32"))
    expected = read_lines(tmp_path / "out")
    assert len(set(expected)) == len(LINES)
    assert run(model, "\n".join(LINES)) == Translator(model).translate(LINES) == expected


def test_each_line_gets_one_line_and_blank_ones_stay_blank(model):
    first, last = Translator(model).translate(["one two", "three four five six"])
    assert first and last
    text = "\ufeffone two\r\n\n \r\nthree\rfour\u2028five\x85six\n"
    assert run(model, text) == [first, "", "", last]
    assert run(model, "") == []


def test_n_best_lists_keep_the_best_output_and_the_lines(model):
    best = run(model, "one two\n")
    line, blank = run(model, "one two\n\n", "--n-best 3 --scores")
    texts, scores = line.split("\t")[::2], [float(score) for score in line.split("\t")[1::2]]
    assert texts[:1] == best and len(set(texts)) == 3 and blank == ""
    assert 0 > scores[0] > scores[1] > scores[2]
    assert run(model, "one two\n", "--n-best 2") == ["\t".join(texts[:2])]
    assert run(model, "one two\n", "--scores") == [f"{texts[0]}\t{scores[0]:.4f}"]


def test_the_flags_are_the_decode_options_without_defaults_of_their_own():
    flags = inspect.signature(command).parameters
    assert {flags[name].default for name in DecodeOptions.model_fields} == {None}


def test_a_folders_own_decoding_holds_until_a_key_is_set(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    own = {"beam": 6, "max_length": 2}
    write_json(copy / "model.json", read_json(copy / "model.json") | {"decoding": own})
    short, whole = (Translator(model, **keys).translate(LINES) for keys in (own, {}))
    write_lines(tmp_path / "in", LINES)
    translate_file(copy, tmp_path / "in", tmp_path / "out", DecodeOptions())
    assert run(copy, "\n".join(LINES)) == read_lines(tmp_path / "out") == short != whole
    assert Translator(copy, beam=4, max_length=None).translate(LINES) == whole
    assert run(copy, "\n".join(LINES), "--beam 4 --max-length 99") == whole
    assert len(run(copy, "one\n", "--n-best 5")[0].split("\t")) == 5


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("beam", 1),
        ("length_penalty", 0.6),
        ("length_form", "gnmt"),
        ("max_length_ratio", 0.5),
        ("max_length_extra", 3),
        ("min_length", 5),
        ("max_length", 7),
        ("no_repeat_ngram", 3),
        ("max_source_length", 2),
        ("precision", "bf16"),
    ],
)
def test_each_flag_reaches_the_search(model, name, value, monkeypatch):
    translators = []
    monkeypatch.setattr(Translator, "stream", lambda self, _: translators.append(self) or [])
    run(model, "", f"--{name.replace('_', '-')} {value}")
    assert translators[0].options == DecodeOptions(**{"precision": "fp32", name: value})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--n-best 5", "--n-best 5 needs --beam 5"),
        ("--min-length 9 --max-length 4", "--min-length is over --max-length"),
        ("--max-source-length 1", "--max-source-length should be greater than or equal to 2"),
        ("--precision fp16", "--precision should be 'auto', 'fp32' or 'bf16', not fp16"),
    ],
)
def test_a_bad_flag_is_named(model, flags, message):
    with pytest.raises(UserError, match=message):
        run(model, "", flags)


def test_cut_lines_are_counted_over_the_whole_stream(model, caplog):
    blocks = [["one " * 10, "two"], ["three"], ["one " * 100, "one " * 9]]
    first, _, last = Translator(model, max_source_length=10).stream(blocks)
    assert first[0][0].text == last[0][0].text == last[1][0].text
    assert [message.partition(": ")[2] for message in caplog.messages] == [
        "1 of 2 lines read, most recently line 1.",
        "2 of 5 lines read, most recently line 4.",
    ]


def test_a_copied_folder_answers_each_line_at_once_until_the_pipe_closes(model, tmp_path):
    shutil.copytree(model, tmp_path / "copy")
    arguments = [sys.executable, "-m", "freerun.cli", "translate", "copy", "--max-source-length=3"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    lines = ["five", "one two three"]
    expected = Translator(model, max_source_length=3).translate(lines)
    with subprocess.Popen(arguments, cwd=tmp_path, env=ENVIRONMENT, bufsize=0, **pipes) as process:
        for line, output in zip(lines, expected, strict=True):
            process.stdin.write(f"{line}\n".encode())
            assert select.select([process.stdout], [], [], 300)[0], "it waits for more input"
            assert process.stdout.readline().decode() == f"{output}\n"
        process.stdout.close()
        process.stdin.write(b"six\n")
        assert process.stderr.read().decode() == (
            "Cut to max_source_length = 3 tokens: 1 of 2 lines read, most recently line 2.\n"
        )


def test_a_folder_with_the_wrong_subwords_is_refused(model, toy_corpus, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    learn_subwords(toy_corpus / "clean", copy, 300, separate=False, threads=1)
    with pytest.raises(UserError, match="not this model's"):
        Translator(copy)
    (copy / "subwords.model").write_bytes((model / "subwords.model").read_bytes()[:1001])
    with pytest.raises(UserError, match="damaged"):
        Translator(copy)


def test_one_string_is_not_taken_for_its_characters(model):
    with pytest.raises(TypeError, match="list of lines"):
        Translator(model).translate("one two")


def test_the_manuals_example(model, tmp_path, monkeypatch):
    shutil.copytree(model, tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    assert run_example("From Python")["outputs"] == run(model, "A dog runs.\nTwo men talk.\n")


def test_the_package_and_its_commands_load_without_torch():
    check = "import sys, freerun.cli.app; assert not {'torch', 'ctranslate2'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], env=ENVIRONMENT, check=True)
