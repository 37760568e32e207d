import hashlib

import pytest

from corpus.samples import packed
from freerun.corpus.catalogue import catalogue
from freerun.corpus.cleaning import clean
from freerun.corpus.readers import read_corpus
from freerun.errors import UserError
from freerun.files import read_json, read_lines, write_lines

STORIES = {
    "cnn": {
        "http://c/1": 'A caption\n\nHe said "no."\n\n@highlight\n\nFirst\n\n@highlight\n\nWhy?',
        "http://c/empty": "\n\n@highlight\n\nNo article",
        "http://c/test": "Café\u2028news.\n\n@highlight\n\nC",
        "http://c/unlisted": "Left out.\n\n@highlight\n\nU",
    },
    "dailymail": {f"http://d/{n}": f"Mail {n}.\n\n@highlight\n\nD" for n in ("1", "val", "test")},
}
URLS = {
    "train": ["http://d/1", "http://c/empty", "http://c/1"],
    "val": ["http://d/val"],
    "test": ["http://d/test", "http://c/test"],
}


@pytest.fixture
def folder(tmp_path):
    for paper, stories in STORIES.items():
        members = {
            f"./{paper}/stories/{hashlib.sha1(url.encode()).hexdigest()}.story": story.encode()
            for url, story in stories.items()
        }
        (tmp_path / f"{paper}_stories.tgz").write_bytes(packed("a.tgz", members))
    for split, urls in URLS.items():
        write_lines(tmp_path / f"all_{split}.txt", urls)
    return tmp_path


def prepare(folder):
    corpus = catalogue()["cnndm"]
    clean(read_corpus(corpus, folder), folder, task=corpus.task)


def test_stories_go_to_the_split_that_lists_their_url(folder):
    prepare(folder)
    assert read_lines(folder / "train.src") == ['A caption. He said "no."', "Mail 1."]
    assert read_lines(folder / "train.ref") == ["First. <n> Why?", "D."]
    assert read_lines(folder / "valid.src") == ["Mail val."]
    assert read_lines(folder / "test.src") == ["Mail test.", "Café news."]
    assert read_json(folder / "summary.json")["dropped"]["empty_side"] == 1


def test_a_missing_story_is_named(folder):
    write_lines(folder / "all_val.txt", ["http://d/val", "http://d/lost"])
    with pytest.raises(UserError, match=r"all_val\.txt, line 2: no archive holds this story"):
        prepare(folder)
