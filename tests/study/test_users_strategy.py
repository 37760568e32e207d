"""A strategy in a user's own file: how it is loaded, and what planning says of its faults."""

import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from freerun.cli.app import app
from freerun.errors import UserError
from freerun.strategies import toolkit
from freerun.strategies.registry import load_method, method_names
from workflow.project import TINY_MODEL

MINE = '''\
"""My idea."""
from freerun.strategies.toolkit import Field, Strategy, TeacherForcing
import constants

class Mine(TeacherForcing):
    class Options(TeacherForcing.Options):
        weight: float = Field(constants.WEIGHT, ge=0)
        """How much."""

    def later(self):
        from tools import lazy
        return lazy.VALUE
'''


@pytest.fixture(autouse=True)
def imports_restored(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    for name in ("tools", "tools.lazy"):
        sys.modules.pop(name, None)


def write(folder, mine=MINE, constants="WEIGHT = 0.5"):
    (folder / "tools").mkdir(parents=True, exist_ok=True)
    for name, text in {"mine": mine, "constants": constants, "tools/lazy": "VALUE = 7"}.items():
        (folder / f"{name}.py").write_text(text)
    return str(folder / "mine.py")


def test_each_load_reads_its_own_folder_as_it_is_now(tmp_path):
    for folder, weight in [("a", 1), ("a", 2), ("b", 3), ("a", 4)]:
        method = load_method(write(tmp_path / folder, constants=f"WEIGHT = {weight}"))
        assert method.Options().weight == weight
    assert not list(tmp_path.rglob("__pycache__"))
    assert method.later(None) == 7


def test_a_file_beside_it_hides_no_library(tmp_path):
    (tmp_path / "colorsys.py").write_text("raise ValueError")
    sys.modules.pop("colorsys", None)
    assert load_method(write(tmp_path, constants="from colorsys import ONE_THIRD as WEIGHT"))


def test_the_method_is_the_class_that_no_other_builds_on(tmp_path):
    assert load_method(write(tmp_path, MINE + "class Last(Mine): ...")).__name__ == "Last"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"mine": "\nimport nowhere"}, r"mine\.py, line 2: ModuleNotFoundError: .*'nowhere'"),
        ({"mine": "\n\ndef f(:"}, r"mine\.py, line 3: "),
        ({"mine": "import json\njson.loads('')"}, r"mine\.py, line 2: JSONDecodeError"),
        ({"mine": "raise SystemExit(0)"}, r"mine\.py, line 1: SystemExit"),
        ({"constants": "\n\n1 / 0"}, r"constants\.py, line 3: ZeroDivisionError"),
        ({"constants": "\nx = ("}, r"constants\.py, line 2: "),
        ({"mine": "x = 1"}, r"mine\.py must define one subclass of Strategy, and defines none"),
        ({"mine": MINE + "class Other(Strategy): ..."}, "and defines Mine, Other"),
        (
            {"mine": MINE.replace("e(TeacherForcing)", "e(Strategy)")},
            "line 5: Mine needs .*forward",
        ),
        ({"mine": MINE.replace("(TeacherForcing.Options)", "")}, "line 5: Mine.Options must be"),
    ],
)
def test_a_fault_is_reported_with_its_place(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        load_method(write(tmp_path, **files))


@pytest.mark.parametrize(
    ("source", "entry", "message"),
    [
        (MINE, {"weight": -1}, r"strategies\.mine\.weight: should be greater than or equal to 0"),
        (MINE, {"wieght": 1}, "Did you mean weight"),
        (MINE.replace("weight", "warmup"), {}, "its option warmup has the name of a study's key"),
        ("1 / 0", {}, r"config\.yaml, line \d+: strategies\.mine\.method: .*mine\.py, line 1"),
    ],
)
def test_planning_checks_the_file_and_its_options(plan_of, source, entry, message):
    write(Path(), source)
    with pytest.raises(UserError, match=message):
        plan_of(strategies={"mine": {"method": "mine.py", **entry}})


def test_planning_refuses_a_model_that_a_method_objects_to(plan_of):
    strategies = {"error_correction": {}}
    with pytest.raises(UserError, match=r"cannot train the model tiny\. .*two_streams: true"):
        plan_of(strategies=strategies)
    usual = plan_of().runs
    own = plan_of(strategies=strategies, models={"tiny": TINY_MODEL | {"two_streams": True}}).runs
    assert len(own) == 3 and not set(own.values()) & set(usual.values())


def test_the_toolkit_has_every_built_in_method():
    exported = list(vars(toolkit).values())
    assert [name for name in method_names() if load_method(name) not in exported] == []


def test_the_command_lists_every_method_with_its_options():
    entries = CliRunner().invoke(app, ["strategies"]).output.split("\n\n")
    assert [entry.splitlines()[0] for entry in entries] == method_names()
    for name, entry in zip(method_names(), entries, strict=True):
        method, text = load_method(name), " ".join(entry.split())
        assert method.citation in text
        assert all(f" {key}: " in text for key in [*method.Options.model_fields, *method.finetune])
    assert "    coins: token  (token | batch)\n" in entries[method_names().index("sentence_oracle")]


def test_the_command_describes_a_users_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path)
    output = CliRunner().invoke(app, ["strategies", "mine.py"]).output
    assert output.startswith("mine.py\n  My idea.\n")
    assert output.endswith("    weight: 0.5\n        How much.\n")
