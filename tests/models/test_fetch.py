"""From a user's folder to a model folder, and back to Transformers."""

import json
import logging
import shutil
from functools import cache

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from freerun import Translator
from freerun.corpus.arrays import EncodedPairs, encode_corpus
from freerun.corpus.learning import list_words
from freerun.corpus.subwords import Subwords
from freerun.corpus.tokens import EOS, UNK
from freerun.errors import UserError
from freerun.files import read_json, write_json, write_lines
from freerun.models.export import export_model
from freerun.models.pretrained import checks
from freerun.models.pretrained.fetch import fetch_model
from freerun.models.pretrained.options import Framing, PretrainedOptions
from freerun.models.storage import load_model, load_settings
from freerun.training.run import train
from hub_toys import TOKENISERS, hub_folder, transformers
from toy_folders import toy_folder
from toys import ARCHITECTURES, CPU, toy_task

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")
LINES = ["one two three", "nine four ten six one"]
PREFIXES = {"t5": "translate: ", "marian": ">>deu<< "}


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    return cache(lambda kind: hub_folder(tmp_path_factory.mktemp(kind), kind))


def fetched(folder, output, pair=("en", "de"), task="translation", **options):
    fetch_model(PretrainedOptions(pretrained=str(folder), **options), *pair, task, output)
    return output / "model"


def refusal(folder, pair=("en", "de"), **options):
    with pytest.raises(UserError) as refused:
        checks.check(PretrainedOptions(pretrained=str(folder), **options), *pair, "translation")
    return str(refused.value)


def generated(folder, lines, lead=1, **options):
    network = transformers().AutoModelForSeq2SeqLM.from_pretrained(folder)
    tokenizer = transformers().AutoTokenizer.from_pretrained(folder)
    outputs = [
        network.generate(**tokenizer(line, return_tensors="pt"), **options) for line in lines
    ]
    texts = [tokenizer.decode(output[0, lead:], skip_special_tokens=True) for output in outputs]
    return [" ".join(text.split()) for text in texts]


@pytest.mark.parametrize("kind", TOKENISERS)
def test_a_tuned_model_gives_the_same_text_in_transformers(theirs, toy_corpus, tmp_path, kind):
    model = fetched(theirs(kind), tmp_path / "origin")
    encode_corpus(toy_corpus / "clean", model, tmp_path)
    fields = {"origin": model.parent, "subwords": model, "arrays": tmp_path}
    fields |= {"architecture": load_settings(model).architecture, "decode": {"max_length": 6}}
    options = {"steps": 12, "learning_rate": 0.02, "validate_every": 12}
    task = toy_task(toy_corpus, tmp_path, task=fields, **options)
    train(task)

    tuned = task.output / "model"
    before, after = (load_model(folder, CPU).table.weight for folder in (model, tuned))
    assert not torch.equal(before, after)
    lead = len(load_settings(tuned).framing.before_target)
    lengths = {"min_length": 4, "max_length": 9}
    ours = Translator(tuned, beam=1, min_length=5 - lead, max_length=10 - lead).translate(LINES)
    prefixed = [PREFIXES.get(kind, "") + line for line in LINES]
    assert all(ours) and ours == generated(tuned, prefixed, lead, **lengths)


@pytest.mark.parametrize(
    ("kind", "before", "after", "start"),
    [
        ("bart", ["<s>"], [], ["</s>", "<s>"]),
        ("mbart", [], ["en_XX"], ["de_DE"]),
        ("mbart50", ["en_XX"], [], ["</s>", "de_DE"]),
        ("m2m_100", ["__en__"], [], ["</s>", "__de__"]),
        ("nllb", ["eng_Latn"], [], ["</s>", "deu_Latn"]),
        ("marian", [">>deu<<"], [], ["<pad>"]),
        ("t5", ["▁translate:"], [], ["<pad>"]),
        ("pegasus", [], [], ["<pad>"]),
        ("prophetnet", [], [], ["[SEP]"]),
    ],
)
def test_each_family_gets_its_own_special_tokens(theirs, tmp_path, kind, before, after, start):
    model = fetched(theirs(kind), tmp_path)
    framing = load_settings(model).framing
    spell = transformers().AutoTokenizer.from_pretrained(model).convert_ids_to_tokens
    parts = framing.before_source, framing.after_source, framing.before_target
    assert [spell(part) for part in parts] == [before, after, start]
    assert spell(framing.banned) == (["<pad>"] if kind == "marian" else [])
    origin = {"name": str(theirs(kind)), "revision": None, "family": TOKENISERS[kind]}
    assert read_json(tmp_path / "origin.json") == origin


@pytest.mark.parametrize("kind", ["prophetnet", "pegasus", "t5", "bart"])
def test_sentence_breaks_are_the_models_own_or_are_dropped(theirs, tmp_path, kind):
    tokeniser = Subwords(fetched(theirs(kind), tmp_path, ("en", "en"), "summarization")).target
    broken, plain, empty = tokeniser.encode(["one two <n> three", "one two three", ""])
    has_token = kind in ("prophetnet", "pegasus")
    assert (len(broken) - len(plain), empty) == (has_token, [])
    assert tokeniser.decode([broken]) == ["one two <n> three" if has_token else "one two three"]


@pytest.mark.parametrize("kind", TOKENISERS)
def test_text_that_spells_a_special_token_ends_nothing(theirs, tmp_path, kind):
    tokeniser = Subwords(fetched(theirs(kind), tmp_path)).target
    (row,) = tokeniser.encode(["one </s> [SEP] two"])
    assert tokeniser.eos not in row
    (text,) = tokeniser.decode([[*row, tokeniser.size + 1]])
    assert text.startswith("one") and text.endswith("two")


def test_a_prefix_is_cut_as_if_it_were_part_of_the_source(theirs, tmp_path):
    model = fetched(theirs("bart"), tmp_path, prefix="summarize: ")
    framing, source = load_settings(model).framing, Subwords(model).source
    whole = transformers().AutoTokenizer.from_pretrained(model)("summarize: one two")["input_ids"]
    assert framing.before_source + source.encode(["one two"])[0] + [source.eos] == whole


def test_the_task_chooses_the_defaults_and_they_mean_what_generate_means(theirs, tmp_path):
    assert load_settings(fetched(theirs("t5"), tmp_path / "a")).decoding == {"beam": 3}
    model = fetched(theirs("t5"), tmp_path / "b", ("en", "en"), "summarization")
    expected = generated(
        model, [f"summarize: {line}" for line in LINES], min_length=5, max_length=9
    )
    assert Translator(model, beam=1).translate(LINES) == expected


def test_lengths_are_converted_to_tokens_with_eos():
    transformers()
    from freerun.models.pretrained.conventions import decoding_of

    framing = Framing(before_source=[0], after_source=[], before_target=[2, 0], eos=2, banned=[])
    news = {"min_length": 56, "max_length": 142, "forced_eos_token_id": 2, "num_beams": 4}
    limits = {"min_length": 55, "max_length": 140, "max_length_extra": 140}
    assert decoding_of(news, framing) == limits | {"beam": 4}
    assert decoding_of({"max_new_tokens": 20, "min_length": 0}, framing)["max_length"] == 20


@pytest.mark.parametrize("kind", ["mbart", "mbart50", "m2m_100", "nllb", "marian", "t5"])
def test_a_language_that_the_model_lacks_needs_a_stand_in(theirs, tmp_path, kind):
    message = refusal(theirs(kind), ("en", "bbj"))
    assert "lacks" in message and "bbj" in message and "stand-in" in message
    stood_in = fetched(theirs(kind), tmp_path / "a", ("en", "bbj"), languages={"bbj": "de"})
    german = fetched(theirs(kind), tmp_path / "b")
    assert load_settings(stood_in).framing == load_settings(german).framing


def test_a_bilingual_model_refuses_another_source_language(theirs):
    assert "lacks the language fr" in refusal(theirs("marian"), ("fr", "de"))


@pytest.mark.parametrize(
    ("language", "code"),
    [("ee", "ewe_Latn"), ("zh", "zho_Hans"), ("zh-TW", "zho_Hant"), ("ar", "arb_Arab")],
)
def test_a_language_finds_its_code_and_script(language, code):
    transformers()
    from freerun.models.pretrained.languages import matching

    assert matching(language, ["arb_Arab", "ary_Arab", "ewe_Latn", "zho_Hans", "zho_Hant"]) == [
        code
    ]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "gpt2"}, "is a gpt2 model, not an encoder-decoder"),
        ({"model_type": "bart", "is_encoder_decoder": False}, "not an encoder-decoder"),
        ({"model_type": "whisper", "is_encoder_decoder": True}, "whisper model, which freerun"),
        ({"model_type": "t5"}, "neither model.safetensors"),
        ([], "JSON object"),
    ],
)
def test_other_models_are_refused_by_name(tmp_path, config, message):
    transformers()
    assert "is no model folder" in refusal(tmp_path)
    write_json(tmp_path / "config.json", config)
    assert message in refusal(tmp_path) and str(tmp_path) in refusal(tmp_path)


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr("freerun.corpus.hub_tokeniser.find_spec", lambda name: None)
    assert "`pretrained` extra" in refusal("google-t5/t5-small")


def test_a_missing_folder_is_not_taken_for_a_name(tmp_path):
    assert "neither a folder nor a name" in refusal(tmp_path / "absent")


def test_old_weights_load_but_only_as_tensors(theirs, tmp_path):
    folder = shutil.copytree(theirs("pegasus"), tmp_path / "theirs")
    weights = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    assert folder / "pytorch_model.bin" in checks.files_of(
        PretrainedOptions(pretrained=str(folder))
    )
    table = load_model(fetched(folder, tmp_path / "a"), CPU).table.weight
    assert torch.equal(table, weights["model.shared.weight"])
    torch.save(weights | {"other": tmp_path}, folder / "pytorch_model.bin")
    with pytest.raises(UserError, match="more than tensors"):
        fetched(folder, tmp_path / "b")


def test_missing_weights_are_not_made_up(theirs, tmp_path):
    file = shutil.copytree(theirs("bart"), tmp_path / "theirs") / "model.safetensors"
    save_file({name: each for name, each in load_file(file).items() if "fc1" not in name}, file)
    with pytest.raises(UserError, match=r"lacks 8 of its weights.*fc1"):
        fetched(file.parent, tmp_path)


def test_a_tokeniser_that_outgrows_its_network_is_refused(theirs, tmp_path):
    folder = shutil.copytree(theirs("t5"), tmp_path / "theirs")
    tokenizer = transformers().AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["elf", "zwölf", "null", "hundert"])
    tokenizer.save_pretrained(folder)
    with pytest.raises(UserError, match="and its network only"):
        fetched(folder, tmp_path)


def test_a_missing_tokeniser_is_not_made_up(theirs, tmp_path):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(theirs("t5") / name, tmp_path)
    assert "has no tokeniser" in refusal(tmp_path)


def test_dropout_can_be_replaced_and_a_tuned_folder_keeps_its_prefix(theirs, tmp_path):
    first = fetched(theirs("t5"), tmp_path / "a", ("fr", "de"), prefix="one ", attention_dropout=0)
    style = load_model(first, CPU).encoder.style
    assert (style.dropout, style.attention_dropout) == (0.1, 0)
    second = fetched(first, tmp_path / "b", ("fr", "de"))
    assert load_settings(second).framing == load_settings(first).framing


def test_a_tuned_folder_keeps_the_lengths_that_it_learnt_for_its_task(theirs, tmp_path):
    tuned = fetched(theirs("t5"), tmp_path / "a", ("en", "en"), "summarization")
    learnt = {"decoding": {"min_length": 20, "max_length": 40}}
    write_json(tuned / "model.json", read_json(tuned / "model.json") | learnt)
    again = fetched(tuned, tmp_path / "b", ("en", "en"), "summarization")
    assert load_settings(again).decoding == learnt["decoding"]
    assert load_settings(fetched(tuned, tmp_path / "c")).decoding == {"beam": 3}


def test_whoever_can_read_the_settings_can_read_the_weights(theirs, tmp_path):
    assert len({file.stat().st_mode for file in fetched(theirs("t5"), tmp_path).iterdir()}) == 1


def test_export_names_ctranslate2s_own_converter(theirs, tmp_path):
    with pytest.raises(UserError, match="ct2-transformers-converter --model"):
        export_model(fetched(theirs("t5"), tmp_path), tmp_path / "exported")


def test_arrays_end_with_the_models_eos_and_warn_of_a_foreign_script(theirs, tmp_path, caplog):
    model = fetched(theirs("t5"), tmp_path)
    write_lines(tmp_path / "train.src", ["one two"])
    write_lines(tmp_path / "train.ref", ["one two three four five один"])
    with caplog.at_level(logging.WARNING):
        encode_corpus(tmp_path, model, tmp_path)
    assert "training targets" in caplog.text and "sources" not in caplog.text
    assert EncodedPairs(tmp_path).source.padded(torch.tensor([0, 0]).numpy())[0, -1] == 1
    write_lines(tmp_path / "train.ref", ["один два"])
    with pytest.raises(UserError, match="cannot spell 40% of the tokens of the training targets"):
        encode_corpus(tmp_path, model, tmp_path)


def test_a_freerun_folder_brings_its_architecture_and_subwords(toy_corpus, tmp_path):
    general = toy_folder(tmp_path / "general", Subwords(toy_corpus / "subwords"), "two-streams")
    options = PretrainedOptions(pretrained=str(general), dropout=0.3)
    expected = ARCHITECTURES["two-streams"].model_copy(update={"dropout": 0.3})
    assert checks.architecture_of(options) == expected
    assert checks.files_of(options) == sorted(general.iterdir())
    model = fetched(general, tmp_path / "origin", dropout=0.3)
    assert load_settings(model).architecture == expected
    assert Translator(model).n_best(LINES) == Translator(general).n_best(LINES)
    assert "no prefix" in refusal(general, prefix="translate: ")


def test_a_vocabulary_of_words_is_part_of_the_folder_and_bounds_what_is_taught(tmp_path):
    write_lines(tmp_path / "train.src", ["a b c"])
    write_lines(tmp_path / "train.ref", ["x y z"])
    list_words(tmp_path, tmp_path, separate=True)
    general = toy_folder(tmp_path / "general", Subwords(tmp_path))
    assert checks.files_of(PretrainedOptions(pretrained=str(general))) == sorted(general.iterdir())
    write_lines(tmp_path / "train.src", ["a new b c"])
    write_lines(tmp_path / "train.ref", ["x neu y z"])
    encode_corpus(tmp_path, fetched(general, tmp_path / "origin"), tmp_path)
    pairs, first = EncodedPairs(tmp_path), np.array([0])
    assert pairs.source.padded(first).tolist() == [[4, UNK, 5, 6, EOS]]
    assert pairs.target.padded(first).tolist() == [[4, 5, 6, EOS]]


@pytest.mark.parametrize("file", ["subwords.model", "subwords.json"])
def test_damaged_subwords_are_refused_at_planning(toy_corpus, tmp_path, file):
    toy_folder(tmp_path, Subwords(toy_corpus / "subwords"))
    (tmp_path / file).write_text("cut sho")
    assert "are damaged" in refusal(tmp_path)


def test_a_folder_of_the_first_format_still_opens(toy_corpus, tmp_path):
    folder = toy_folder(tmp_path, Subwords(toy_corpus / "subwords"))
    expected, settings = Translator(folder).n_best(LINES), read_json(folder / "model.json")
    old = {"format": 1, "architecture": settings["architecture"]}
    (folder / "model.json").write_text(json.dumps(old | {"vocabulary": settings["vocabulary"]}))
    assert Translator(folder).n_best(LINES) == expected


@pytest.mark.slow
def test_t5_small_from_the_hub_translates_as_generate_does(tmp_path):
    model = fetched("google-t5/t5-small", tmp_path)
    revision = read_json(tmp_path / "origin.json")["revision"]
    assert len(revision) == 40 and load_settings(model).architecture.revision == revision
    lines = ["The house is wonderful.", "My sister works in a small bank near the river."]
    prefixed = [f"translate English to German: {line}" for line in lines]
    ours = Translator(model).translate(lines)
    assert ours == generated(model, prefixed, num_beams=4, max_length=300)
    assert ours[0] == "Das Haus ist wunderbar."
