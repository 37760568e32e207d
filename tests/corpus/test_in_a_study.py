"""A dataset as a study plans it."""

from pathlib import Path

import pytest
import yaml

from corpus.samples import packed
from freerun.corpus.arrays import EncodedPairs
from freerun.errors import UserError
from freerun.study.planning import load_plan
from freerun.study.running.worker import work
from freerun.study.store import Store
from freerun.study.view import View
from workflow.project import tiny_study

ROWS = "".join(f"this is line {n}\tdas ist Zeile {n}\n" for n in range(200))


@pytest.fixture
def plan_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    Path("all.tsv").write_text(ROWS)

    def plan(**keys):
        dataset = {"source": "en", "target": "de", "train": "all.tsv"} | keys
        Path("config.yaml").write_text(yaml.safe_dump(tiny_study(datasets={"d": dataset})))
        return load_plan(Path("config.yaml"), Store())

    return plan


def test_an_extra_test_set_only_adds_jobs(plan_of):
    before, after = plan_of(), plan_of(extra_tests={"med": "all.tsv"})
    assert [job.stage for key, job in before.jobs.items() if key not in after.jobs] == ["report"]
    added = {job.stage for key, job in after.jobs.items() if key not in before.jobs}
    assert added == {"clean", "decode", "score", "report"}


@pytest.mark.parametrize("keys", [{"max_ratio": 2}, {"columns": [2, 1]}, {"header": True}])
def test_how_a_corpus_is_read_enters_its_keys(plan_of, keys):
    assert plan_of().jobs.keys().isdisjoint(plan_of(**keys).jobs)


def test_made_up_names_reach_only_the_arrays(plan_of):
    plain, plan, store = plan_of(), plan_of(made_up_names=2), Store()
    new = {job.stage for key, job in plan.jobs.items() if key not in plain.jobs}
    assert "encode" in new and not new & {"clean", "subwords"}
    for stage in ("clean", "subwords", "encode"):
        (job,) = (job for job in plan.jobs.values() if job.stage == stage)
        store[job.key].write(job)
        store[job.key].output.mkdir()
        work(store[job.key])
    assert len(EncodedPairs(store[job.key].result)) == 170 * (1 + 2 * 2)


@pytest.mark.parametrize(
    "keys", [{"units": "words"}, {"task": "summarization"}, {"lowercase": True}]
)
def test_made_up_names_need_translation_and_subwords(plan_of, keys):
    with pytest.raises(UserError, match="made_up_names is for translation with subwords"):
        plan_of(made_up_names=2, **keys)


def test_a_wrong_column_stops_the_planning(plan_of):
    with pytest.raises(UserError, match=r"all\.tsv, line 1: expected one column each for a and b"):
        plan_of(extra_tests={"med": {"files": "all.tsv", "columns": ["a", "b"]}})


def test_a_urls_credentials_reach_no_result(plan_of, server):
    server.files["/c.zip?token=secret"] = packed("c.zip", {"a.tsv": ROWS.encode(), "b": b""})
    url = server.url.replace("//", "//me:secret@") + "/c.zip?token=secret::a.tsv"
    plan, store = plan_of(train=url), Store()
    job = next(iter(plan.jobs.values()))
    store[job.key].write(job)
    work(store[job.key])
    View(store, plan.name).claim(plan)
    View(store, plan.name).update(plan)
    assert len(Path("results/toy/data/d/test.ref").read_text().splitlines()) == 20
    assert not [
        f for f in Path("results").rglob("*") if f.is_file() and b"secret" in f.read_bytes()
    ]
    for keys in ({"vocab_size": url[:-7]}, {url: 1}, {"train": url.replace("http", "ftp")}):
        with pytest.raises(UserError) as raised:
            plan_of(**keys)
        assert "secret" not in str(raised.value)
