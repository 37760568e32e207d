"""Which rows a table shows. Planning asks this too, to know what the table must wait for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from freerun.report.results import COPY, TRAIN, UNTUNED, VALID, Place
from freerun.report.specs import Block, TableSpec

Each = TypeVar("Each", bound=Place)


@dataclass(frozen=True)
class Line:
    """A row of a block, and the rows that it is tested against."""

    strategy: str
    reference: str | None
    against: str | None = None
    at_equal_arithmetic: bool = False

    @property
    def rivals(self) -> list[str]:
        return [name for name in (self.reference, self.against) if name]


def lines(block: Block, rows: Mapping[str, Place]) -> list[Line]:
    """The block's rows that one dataset and model have, after any references that it left out."""
    usual = [name for name, row in rows.items() if not row.sweep_of]
    names = [name for name in block.strategies or usual if name in rows]
    if names and block.against and block.against not in names:
        names.insert(0, block.against)
    found = []
    for name in filter(rows.__contains__, names):
        reference = block.reference or rows[name].control
        if reference == name or reference not in rows:
            found.append(Line(name, None))
            continue
        is_rival = block.against in rows and block.against not in (name, reference)
        found.append(Line(name, reference, block.against if is_rival else None))
        if (also := rows[name].also_against) in rows and also != reference:
            found.append(Line(name, also, at_equal_arithmetic=True))
    unlisted = dict.fromkeys(line.reference for line in found if line.reference not in names)
    return [*(Line(name, None) for name in unlisted if name), *found]


def by_panel(places: Iterable[Each]) -> dict[tuple[str, str, str], dict[str, Each]]:
    """One place of each row."""
    panels: dict[tuple[str, str, str], dict[str, Each]] = {}
    for place in places:
        panels.setdefault(place.panel, {}).setdefault(place.strategy, place)
    return panels


def chosen(spec: TableSpec, places: Iterable[Each]) -> list[Each]:
    """The places that a table reads, in its order of datasets and models."""
    covered = spec.covered(places)
    covered.sort(key=lambda p: (rank(p.dataset, spec.datasets), rank(p.model, spec.models)))
    match spec.kind:
        case "scores":
            on_split = [p for p in covered if (p.split == spec.split if spec.split else p.is_test)]
            return _in_blocks(spec.blocks, on_split)
        case "cost":
            trained = [p for p in covered if p.split == VALID and p.strategy not in (COPY, UNTUNED)]
            return _in_blocks([Block(strategies=spec.strategies)], trained)
        case "sweep":
            rows = spec.strategies or {p.sweep_of for p in covered if p.sweep_of}
            return [p for p in covered if p.split == VALID and (p.sweep_of or p.strategy) in rows]
        case "diagnostics":
            rows = spec.strategies or {p.strategy for p in covered if not p.sweep_of}
            return [
                p for p in covered if p.split == VALID and p.is_diagnosed and p.strategy in rows
            ]
        case "data":
            return [p for p in covered if not p.sweep_of and p.split != TRAIN]
        case "corpus":
            return list({(p.dataset, p.split): p for p in covered if p.split != TRAIN}.values())
    return []


def rank(name: str, order: Sequence[str]) -> int:
    """A key that sorts by a table's own order, if it has one."""
    return order.index(name) if name in order else len(order)


def _in_blocks(blocks: list[Block], places: list[Each]) -> list[Each]:
    shown = {
        (panel, line.strategy)
        for panel, rows in by_panel(places).items()
        for block in blocks
        for line in lines(block, rows)
    }
    return [place for place in places if (place.panel, place.strategy) in shown]
