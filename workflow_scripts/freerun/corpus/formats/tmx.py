"""Translation memories. Expat fetches nothing, and declared entities are refused."""

from collections.abc import Iterator
from xml.parsers import expat

from freerun.corpus.columns import Wanted, matches
from freerun.corpus.opening import File
from freerun.corpus.pairs import Pair
from freerun.corpus.parts import Part
from freerun.errors import UserError

PIECE_BYTES = 16_384
FORMATTING = {"bpt", "ept", "it", "ph", "ut"}  # these hold the original document's markup


class Units:
    """Collects each `<tu>` as its texts by language."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.finished: list[tuple[int, list[str], list[str]]] = []
        self.open_tags: list[str] = []
        self.languages: list[str] = []
        self.texts: list[str] = []
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        parser.CharacterDataHandler = self.text
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self.refuse_entity

    @property
    def line(self) -> int:
        return self.parser.CurrentLineNumber

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.open_tags.append(tag)
        self.file.check_depth(self.line, len(self.open_tags))
        if tag == "tuv":
            self.languages.append(attributes.get("xml:lang") or attributes.get("lang", ""))
            self.texts.append("")

    def text(self, text: str) -> None:
        if self.texts and "seg" in self.open_tags and FORMATTING.isdisjoint(self.open_tags):
            self.texts[-1] += text

    def end(self, tag: str) -> None:
        self.open_tags.pop()
        if tag == "tu":
            self.finished.append((self.line, self.languages, self.texts))
            self.languages, self.texts = [], []

    def refuse_entity(self, name: str, *_: object) -> None:
        raise self.file.error(self.line, f"the entity {name} is not read. Write its text out.")

    def __iter__(self) -> Iterator[tuple[int, list[str], list[str]]]:
        size = 0
        try:
            with self.file.open() as stream:
                while piece := stream.read(PIECE_BYTES):
                    self.parser.Parse(piece)
                    size = 0 if self.finished else size + len(piece)
                    self.file.check_size(self.line, size)
                    yield from self.finished
                    self.finished.clear()
            self.parser.Parse(b"", True)
            yield from self.finished
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise self.file.error(self.line, f"not sound XML ({error}). Export it again.") from None


def read(file: File, part: Part, wanted: Wanted) -> Iterator[Pair]:
    one_language = wanted.by_role and len(set(wanted.languages)) == 1
    return _in_order(file, wanted.languages[0]) if one_language else _by_language(file, wanted)


def _in_order(file: File, language: str) -> Iterator[Pair]:
    """A unit's first text in the language is the document, and the others are its summaries."""
    for line, languages, texts in Units(file):
        if len(places := matches(language, languages)) < 2:
            raise file.error(line, f"expected a document and then its summary, both in {language}.")
        yield tuple(texts[place] for place in places)


def _by_language(file: File, wanted: Wanted) -> Iterator[Pair]:
    """A unit that lacks one of the languages has an empty side."""
    places: dict[tuple[str, ...], list[list[int]]] = {}
    for line, languages, texts in Units(file):
        if (key := tuple(languages)) not in places:
            places[key] = [matches(name, languages) for name in wanted.names]
            if any(len(found) > 1 for found in places[key]):
                raise file.error(line, wanted.missing_from(languages))
        yield tuple(texts[found[0]] if found else "" for found in places[key])
    if places and not any(map(wanted.among, places)):
        present = sorted({language for key in places for language in key})
        raise UserError(f"{file}: {wanted.missing_from(present)}")
