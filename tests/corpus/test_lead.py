import pytest

from freerun.corpus.cleaning import add_test, clean
from freerun.corpus.lead import write_lead
from freerun.corpus.sampling import write_training_sample
from freerun.files import read_lines

SENTENCES = ["Dogs bark.", "Cats sleep.", "Birds sing.", "Fish swim.", "Bees hum."]


def lead(folder, document, summaries, test):
    train = [(f"{n} {document}", summary) for n, summary in enumerate(summaries)]
    held_out = [(text, "x") for text in test]
    clean({"train": train, "valid": held_out}, folder, task="summarization")
    write_lead(folder, "valid", folder / "lead")
    return read_lines(folder / "lead")


@pytest.mark.parametrize("joint", ["\n", " "])
@pytest.mark.parametrize(("sizes", "taken"), [([1, 1, 4], 1), ([1, 2, 2], 2), ([4, 4, 4], 3)])
def test_the_lead_has_the_usual_number_of_sentences_up_to_three(tmp_path, joint, sizes, taken):
    document, summaries = " ".join(SENTENCES), [joint.join(SENTENCES[:size]) for size in sizes]
    found = lead(tmp_path, document, summaries, [document, "Just this", ""])
    assert found == [" <n> ".join(SENTENCES[:taken]), "Just this", ""]


def test_the_lead_of_single_sentences_is_their_first_words(tmp_path):
    found = lead(tmp_path, "u v w x y z .", ["a", "a b c", "a b c d"], ["p q r s t .", "p", ""])
    assert found == ["p q r", "p", ""]


def test_without_spaces_it_is_their_first_characters(tmp_path):
    assert lead(tmp_path, "我们今天去北京。", ["去北京"], ["他 明天来上海。"]) == ["他 明天"]


def test_further_splits_follow_the_training_set(tmp_path):
    lead(tmp_path, " ".join(SENTENCES), ["A b.\nC d."], ["Held out."])
    add_test("more", [(" ".join(SENTENCES[2:]), "x")], tmp_path, tmp_path / "more", "summarization")
    write_training_sample(tmp_path, tmp_path / "train", 1)
    expected = {"more": "Birds sing. <n> Fish swim.", "train": "0 Dogs bark. <n> Cats sleep."}
    for split, line in expected.items():
        write_lead(tmp_path / split, split, tmp_path / "lead")
        assert read_lines(tmp_path / "lead") == [line]
