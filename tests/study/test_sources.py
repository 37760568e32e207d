"""What counts as a change to a strategy's code."""

import pytest

from freerun.errors import UserError
from freerun.study.sources import modules, source_digest

# Python 3.11, 3.12 and 3.13 each give this another `ast.dump`.
AWKWARD = """
class Loss(Base, metaclass=Meta):
    def forward(self, x=None, *, y, z=b"0") -> str:
        return f"{x!r:>{y}} {z:.2f}é{x=}" + str({**x, None: ..., 0: 1.0, "": -0j})
"""


@pytest.fixture
def digest(tmp_path):
    def of(source):
        (tmp_path / "mine.py").write_text(source, encoding="utf-8")
        return source_digest(str(tmp_path / "mine.py"))

    return of


def test_the_digest_is_the_same_in_every_python(digest):
    assert digest(AWKWARD) == "5c08a48241faa6f2"


def test_comments_docstrings_and_layout_do_not_count(digest):
    documented = (
        '"""Doc."""\nclass A:\n    """Doc."""\n    k = (\n        "a"\n    )  # why\n    "Doc."\n'
    )
    assert digest(documented) == digest("class A:\n  k = 'a'")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("k = 0", "k = False"),
        ("k = 1", "k = 1.0"),
        ("k = None", "k = ''"),
        ("k = a - b", "k = a + b"),
        ("k = x[1:]", "k = x[:1]"),
        ("k = f'{a}'", "k = f'{a!r}'"),
        ("def f(*, a, b=1): ...", "def f(*, a=1, b): ..."),
        ("if a:\n  b\n  c", "if a:\n  b\nc"),
    ],
)
def test_code_counts(digest, one, other):
    assert digest(one) != digest(other)


def test_a_built_in_method_includes_its_helpers_but_not_its_rivals():
    files = {path.name for path in modules("ss_decoding").values()}
    assert {"ss_decoding.py", "two_pass.py", "schedules.py"} <= files
    assert not files & {"strategy.py", "registry.py", "__init__.py", "mixer.py"}


def test_a_users_file_includes_the_files_that_it_imports(digest, tmp_path):
    (tmp_path / "tools").mkdir()
    files = {"tools/__init__.py": "", "tools/a.py": "from . import b", "tools/b.py": "import deep"}
    for name, source in (files | {"deep.py": "import tools.a", "unused.py": ""}).items():
        (tmp_path / name).write_text(source)
    mine = "import torch\nfrom tools.a import f\nfrom freerun.strategies import schedules"
    before = digest(mine)
    assert "freerun.strategies.schedules" in modules(str(tmp_path / "mine.py"))
    (tmp_path / "unused.py").write_text("k = 2")
    assert digest(mine) == before
    (tmp_path / "deep.py").write_text("k = 2")
    assert digest(mine) != before


def test_a_syntax_error_names_its_line(digest):
    with pytest.raises(UserError, match=r"mine\.py, line 2"):
        digest("k = 1\ndef (")
