"""rouge-score, on each summary. Usage: REFERENCES OUTPUTS, with ` <n> ` between sentences."""

import json
import sys
from pathlib import Path
from statistics import fmean

from rouge_score.rouge_scorer import RougeScorer

NAMES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]

if __name__ == "__main__":
    files = (Path(file).read_text(encoding="utf-8").splitlines() for file in sys.argv[1:])
    texts = ([line.replace(" <n> ", "\n") for line in lines] for lines in files)
    scores = list(map(RougeScorer(NAMES, use_stemmer=True).score, *texts))
    print(json.dumps([100 * fmean(score[name].fmeasure for score in scores) for name in NAMES]))
