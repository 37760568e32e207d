import json
from zipfile import ZipFile

from freerun.corpus.catalogue import Corpus
from freerun.corpus.readers import read_corpus


def read(folder, files, locales=("en", "de"), held_out=None):
    """`files` maps `component/locale` to its texts."""
    with ZipFile(folder / "texts.whl", "w") as wheel:
        for name, texts in files.items():
            component, locale = name.split("/")
            path = f"homeassistant/components/{component}/translations/{locale}.json"
            wheel.writestr(path, json.dumps(texts))
    layout = {
        "format": "homeassistant",
        "wheel": "texts.whl",
        "locales": locales,
        "held_out": held_out or {},
        "held_out_words": (3, 4),
    }
    return read_corpus(Corpus(source="xx", target="yy", downloads=(), layout=layout), folder)


def numbered(sources):
    return {
        "lamp/en": dict(enumerate(sources)),
        "lamp/de": {number: f"de {source}" for number, source in enumerate(sources)},
    }


def test_texts_are_aligned_by_nested_key(tmp_path):
    files = {
        "lamp/en": {"a": {"on": "Turn\non", "off": "Off"}, "b": "New", "c": "OK", "d": {"e": "E"}},
        "lamp/de": {"c": "OK", "a": {"off": "Aus", "on": " Ein "}, "old": "Alt", "d": "D"},
        "lamp/fr": {"b": "Nouveau"},
        "fan/en": {"b": "Speed"},
    }
    assert sorted(read(tmp_path, files)["train"]) == [("Off", "Aus"), ("Turn on", "Ein")]


def test_a_source_keeps_its_most_frequent_translation(tmp_path):
    files = {
        "lamp/en": {"a": "Host", "b": "Host", "c": "Host"},
        "lamp/de": {"a": "Gastgeber", "b": "Rechner", "c": "Rechner"},
    }
    assert read(tmp_path, files)["train"] == [("Host", "Rechner")]


def test_into_english_sources_are_distinct_and_english_words_are_counted(tmp_path):
    files = {
        "lamp/en": {"a": "Off", "b": "Closed", "c": "Turn it on"},
        "lamp/zh-Hans": {"a": "关", "b": "关", "c": "打开"},
    }
    splits = read(tmp_path, files, ("zh-Hans", "en"), {"test": 5})
    assert splits == {"train": [("关", "Off")], "test": [("打开", "Turn it on")]}


def test_held_out_segments_are_long_and_take_their_variants_with_them(tmp_path):
    forms = ["Turn on lamp {}", "turn on lamp {}.", "Lamp {}", "Please turn on the lamp {}"]
    sources = [form.format(number) for form in forms for number in range(50)]
    splits = read(tmp_path, numbered(sources), held_out={"test": 20, "valid": 10})
    assert {name: len(pairs) for name, pairs in splits.items()} == {
        "train": 170,
        "test": 20,
        "valid": 10,
    }
    split_of = {source: name for name, pairs in splits.items() for source, _ in pairs}
    for number in range(50):
        title, lower, short, long = (split_of[form.format(number)] for form in forms)
        assert title == lower
        assert short == long == "train"


def test_the_draw_ignores_the_order_of_the_texts(tmp_path):
    sources = [f"Turn on lamp {number}" for number in range(50)]
    forwards = read(tmp_path, numbered(sources), held_out={"test": 5})
    assert forwards == read(tmp_path, numbered(sources[::-1]), held_out={"test": 5})
