import csv

import yaml


def test_an_extra_test_set_trains_nothing_and_gets_its_columns(finished):
    trained = (finished.path / "data" / "train.en").read_text().splitlines()[0]
    rows = f"EN;first;second\n{trained};x;y\nthe café is open;the cafe\u0301 is open;z\n"
    (finished.path / "med.csv").write_text(rows, encoding="utf-8")
    study = yaml.safe_load((finished.path / "config.yaml").read_text())
    med = {"files": "med.csv", "columns": ["en", "first", "second"]}
    study["datasets"]["words"]["extra_tests"] = {"med": med}
    finished.write_study(study)

    assert {job.split()[0] for job in finished.run()} == {"clean", "decode", "score", "report"}
    assert (finished.run_folder("ss_decoding") / "med.hyp").read_text().count("\n") == 2
    assert (finished.view / "data" / "words" / "med.ref2").read_text() == "y\nz\n"
    table = " ".join((finished.view / "tables" / "main.md").read_text(encoding="utf-8").split())
    for part in ("| test BLEU |", "| med chrF gain |", "1 of 2 in med (words)", "nrefs:2", "nfc"):
        assert part in table
    data = (finished.view / "tables" / "data.csv").read_text()
    assert "words,med,source also in train,1\n" in data
    assert "words,train,dropped: duplicate," in data
    with (finished.view / "scores.csv").open() as file:
        copied = [r for r in csv.DictReader(file) if (r["strategy"], r["split"]) == ("copy", "med")]
    scores = {row["metric"]: float(row["value"]) for row in copied}
    assert scores["chrf"] > scores["chrf_raw"]
