"""The manual, held against the program: its reference, commands, study files and links."""

import re
import runpy
from functools import cache
from pathlib import Path
from typing import Literal

import pytest
import typer
import yaml
from markdown_it import MarkdownIt
from pydantic import Field

from freerun.cli.app import app
from freerun.errors import UserError
from freerun.options import Options
from freerun.study.document import Document
from freerun.study.expansion import expand

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
OTHER_TOOLS_FLAGS = {"--account", "--gres", "--mail-type", "--tokenize"}  # Slurm's and sacreBLEU's
# What an example may leave out.
REST_OF_A_STUDY = {
    "name": "example",
    "datasets": {"news": {"corpus": "multi30k-en-de"}},
    "strategies": {"ss_training": {}, "ss_decoding": {}},
}

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def tokens(page):
    """Those of the blocks, each followed by those of its text."""
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def examples(page, *languages):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info in languages]


def page_of(folder, text):
    (folder / "page.md").write_text(text, encoding="utf-8")
    return folder / "page.md"


@pytest.fixture(scope="module")
def generator():
    return runpy.run_path(str(ROOT / "docs" / "generate.py"))


def test_the_reference_is_up_to_date(generator):
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "Run `make docs`."


def test_the_reference_needs_each_keys_meaning(generator):
    class Keys(Options):
        size: int | Literal["auto"] = Field(3, description="How large.")
        unexplained: bool = False

    rows = generator["key_rows"](generator["Section"]("## Keys", Keys, ""))
    assert next(rows) == ["`size`", "integer or `auto`", "`3`", "How large."]
    with pytest.raises(ValueError, match="unexplained needs a docstring"):
        next(rows)


@cache
def flags_by_command():
    from snakemake.cli import get_argument_parser

    top = typer.main.get_command(app)
    commands = {f"freerun {name}": each for name, each in top.commands.items()} | {"freerun": top}
    flags = {
        name: {flag for option in each.params for flag in (*option.opts, *option.secondary_opts)}
        for name, each in commands.items()
    }
    flags["snakemake"] = flags["freerun run"] = set(get_argument_parser()._option_string_actions)
    for file in ROOT.glob("benchmarks/*.py"):
        if '__name__ == "__main__"' in (source := file.read_text(encoding="utf-8")):
            module = f"benchmarks.{file.stem}".removesuffix(".__main__")
            flags[f"python -m {module}"] = set(re.findall(r'"(--[\w-]+)"', source))
    # The ARGS of the other targets are pytest's.
    targets = re.findall(r"^([\w-]+):(?!=)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    flags |= {f"make {target}": None for target in targets}
    flags |= {"make run": flags["freerun run"], "make benchmark": flags["python -m benchmarks"]}
    return flags


def command_faults(page):
    known = flags_by_command()
    any_flag = OTHER_TOOLS_FLAGS.union(*filter(None, known.values()))
    spans = [token.content for token in tokens(page) if token.type == "code_inline"]
    names = r"freerun(?: \w[\w-]*)?|snakemake|make [\w-]+|python -m benchmarks[\w.]*"
    for text in [*spans, *examples(page, "sh", "")]:
        calls = re.findall(rf"(?<![\w/.-])({names})(?!\S)([^\n#|&;]*)", text.replace("\\\n", ""))
        if not calls and text.startswith(("--", "ARGS=")):
            calls = [("", text)]
        for command, arguments in calls:
            if command and command not in known:
                yield command
            elif (flags := known.get(command, any_flag)) is not None:
                given = re.findall(r"(?<![\w-])--?[a-z][\w-]*", arguments)
                wrong = [flag for flag in given if flag not in (*flags, "-h", "--help")]
                yield from (f"{command} {flag}".strip() for flag in wrong)
        studies = re.findall(r"\bstudies/[\w.-]+\.yaml", text)
        yield from (study for study in studies if not (ROOT / study).exists())


@every_page
def test_commands_and_flags_exist(page):
    assert list(command_faults(page)) == []


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("`freerun train`", "freerun train"),
        ("```sh\ncd here && freerun plan --beam 4\n```", "freerun plan --beam"),
        ("`freerun run table3 --coers 2`", "freerun run --coers"),
        ("`snakemake --configfile studies/none.yaml`", "studies/none.yaml"),
        ("`make manual`", "make manual"),
        ("`make benchmark ARGS='--minutes 1'`", "make benchmark --minutes"),
        ("`python -m benchmarks.none`", "python -m benchmarks.none"),
        ("| a |\n| - |\n| `--n-worst N` |", "--n-worst"),
    ],
)
def test_a_wrong_command_is_found(tmp_path, text, fault):
    assert list(command_faults(page_of(tmp_path, text))) == [fault]


def plan_example(example, folder):
    """Planning opens no data file, so only a user's code has to exist."""
    strategy = examples(ROOT / "docs" / "own-strategy.md", "python")[0]
    for name in re.findall(r"\w+\.py\b", example):
        (folder / name).write_text(strategy + "reward = score = print\n", encoding="utf-8")
    rest = {k: v for k, v in REST_OF_A_STUDY.items() if k not in yaml.safe_load(example)}
    study = folder / "study.yaml"
    study.write_text(example + (yaml.safe_dump(rest) if rest else ""), encoding="utf-8")
    expand(Document(study), study.name, str, {})


@every_page
def test_examples_are_valid_studies(page, tmp_path):
    for example in examples(page, "yaml", "yml"):
        plan_example(example, tmp_path)


@pytest.mark.parametrize(
    "example", ["strategies: {mrt: {sample: 8}}\n", "comparisons: {t: {datasets: [sample]}}\n"]
)
def test_a_wrong_example_is_found(tmp_path, example):
    with pytest.raises(UserError, match="sample: unknown"):
        plan_example(example, tmp_path)


def anchors(page):
    """As GitHub makes them, apart from the numbers that it gives to repeated headings."""
    found = tokens(page)
    titles = (found[n + 1].content for n, t in enumerate(found) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    for token in tokens(page):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and not re.match(r"\w+:", link):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield link


@every_page
def test_links_resolve(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_found(tmp_path):
    text = "# The `a_b` key\n[a](#the-a_b-key) [b](page.md#the-key) ![c](c.png)"
    assert list(broken_links(page_of(tmp_path, text))) == ["page.md#the-key", "c.png"]


def test_the_readme_leads_to_every_page():
    links = {token.attrs.get("href", "").partition("#")[0] for token in tokens(ROOT / "README.md")}
    pages = [ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/*.md")]
    assert {str(page.relative_to(ROOT)) for page in pages} - links == set()


def test_the_pages_that_code_and_studies_name_exist():
    files = [ROOT / "Snakefile", *ROOT.glob("studies/*.yaml"), *ROOT.glob("benchmarks/**/*.py")]
    files += [*ROOT.glob("workflow_scripts/**/*.py"), *ROOT.glob("workflow_scripts/**/*.yaml")]
    text = "".join(file.read_text(encoding="utf-8") for file in files)
    named = set(re.findall(r"docs/[\w-]+\.md", text))
    assert named and [name for name in named if not (ROOT / name).exists()] == []
