import sys
from pathlib import Path

import ctranslate2
import pytest
from ctranslate2.specs import TransformerSpec
from sentencepiece import SentencePieceProcessor
from typer.testing import CliRunner

from freerun import Translator
from freerun.cli.app import app
from freerun.corpus.learning import learn_subwords
from freerun.corpus.subwords import Subwords
from freerun.errors import UserError
from toy_folders import encoded, run_example, toy_folder
from toys import number_pairs

SOURCES, TARGETS = number_pairs(20, seed=3)


@pytest.fixture(scope="module")
def vocabularies(toy_corpus, tmp_path_factory):
    separate = tmp_path_factory.mktemp("separate")
    learn_subwords(toy_corpus / "clean", separate, 360, separate=True, threads=1)
    return {"joint": Subwords(toy_corpus / "subwords"), "separate": Subwords(separate)}


@pytest.fixture(autouse=True)
def model(vocabularies, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def saved(kind="pre-norm", vocabulary="joint", steps=0):
        return toy_folder(Path("model"), vocabularies[vocabulary], kind, steps)

    return saved


def export(folder, output="exported"):
    result = CliRunner().invoke(app, ["export", str(folder), output], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def pieces(file, lines):
    return SentencePieceProcessor(f"exported/{file.name}").encode(lines, out_type=str)


@pytest.mark.parametrize("vocabulary", ["joint", "separate"])
@pytest.mark.parametrize("kind", ["pre-norm", "post-norm"])
def test_the_export_gives_each_token_the_same_probability(model, kind, vocabulary):
    folder = model(kind, vocabulary, steps=5)  # enough that no bias is 0 and no gain is 1
    export(folder)
    ours = Translator(folder)
    network, subwords = ours.model, ours.subwords
    sources, targets = [*SOURCES, "ŋ one " * 100], [*TARGETS, "ɖ eins " * 100]
    source, target = encoded(subwords.source, sources), encoded(subwords.target, targets)
    hidden = network.teacher_force(network.encode(source), target)
    expected = network.label_log_probs(hidden, target.tokens).tolist()

    results = ctranslate2.Translator("exported", intra_threads=1).score_batch(
        pieces(subwords.files[0], sources), pieces(subwords.files[-1], targets)
    )
    found = [value for result in results for value in result.log_probs]
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("vocabulary", ["joint", "separate"])
def test_the_manuals_example_gives_freeruns_greedy_output(model, vocabulary):
    folder = model(vocabulary=vocabulary, steps=100)
    export(folder)
    ours = Translator(folder, beam=1, max_length_ratio=0, max_length_extra=13)  # with EOS
    lines = [*SOURCES, "", " ", " one\ttwo "]
    expected = ours.translate(lines)
    assert len(set(expected)) > 15
    translate = run_example("Export to CTranslate2")["translate"]
    assert translate(lines, beam_size=1, max_decoding_length=12) == expected


@pytest.mark.parametrize(
    ("kind", "reason"),
    [("gru", "recurrent"), ("rnnsearch", "recurrent"), ("two-streams", "two streams")],
)
def test_other_networks_are_refused_with_the_reason(model, kind, reason):
    with pytest.raises(UserError, match=reason):
        export(model(kind))
    assert not Path("exported").exists()


@pytest.mark.parametrize("output", ["mine", "mine/config.json", "model"])
def test_nothing_is_overwritten(model, output):
    folder = model()
    Path("mine").mkdir()
    Path("mine/config.json").write_text("mine")
    before = {file: file.read_bytes() for file in Path().glob("*/*")}
    with pytest.raises(UserError, match="Name a new folder"):
        export(folder, output)
    assert {file: file.read_bytes() for file in Path().glob("*/*")} == before


def test_a_failed_export_can_be_repeated(model, monkeypatch):
    def fill_the_disk(spec, path):
        Path(path).write_bytes(b"half")
        raise OSError("No space left on device")

    folder = model()
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(TransformerSpec, "_serialize", fill_the_disk)
        export(folder)
    export(folder)
    names = {file.name for file in Path("exported").iterdir()}
    assert names == {"model.bin", "config.json", "shared_vocabulary.json", "subwords.model"}


def test_the_missing_extra_is_named(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    with pytest.raises(UserError, match="pip install ctranslate2"):
        export(model())
