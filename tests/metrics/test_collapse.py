import pytest

from freerun.metrics.collapse import collapse

REFERENCES = [f"Satz Nummer {number} handelt von einem Hund im Park." for number in range(20)]


@pytest.mark.parametrize(
    ("output", "sign"),
    [
        ("Der {}. Satz erzählt von einer Katze am See.", None),
        ("", "empty"),
        (".", "far too short"),
        ("Ein Mann in einem blauen Hemd steht auf der Straße.", "alike for different sources"),
        ("{} ein Hund ein Hund ein Hund ein Hund ein Hund ein Hund", "repetitive"),
        ("{}" + "".join(map(chr, range(0x4E00, 0x4E80))), "far too long"),
    ],
)
def test_each_kind_of_collapse_is_named(output, sign):
    assert collapse([output.format(number) for number in range(20)], REFERENCES) == sign


def test_references_that_are_blank_or_alike_excuse_the_outputs():
    references = ["", "", "ja ja ja ja ja ja ja ja", "ja ja ja ja ja ja ja ja"]
    assert collapse(references, references) is None
