"""One number a stage, which stands for its shared code in every key.

Raise a number whenever the same settings would give another result. That includes a changed
default, since keys leave defaults out so that a new option costs no training.
"""

REVISIONS = {
    "download": 1,
    "clean": 1,
    "sample_training": 1,
    "fetch_model": 1,
    "subwords": 1,
    "encode": 1,
    "train": 3,
    "choose_best": 1,
    "decode": 1,
    "write_lead": 1,
    "score": 1,
    "diagnose": 1,
    "report": 3,
}
