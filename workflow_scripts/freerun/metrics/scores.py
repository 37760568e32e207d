"""BLEU and chrF of texts and files, equal to the `sacrebleu` command's."""

import re
from pathlib import Path

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from freerun.errors import UserError
from freerun.metrics.stored import Score, save_scores

# Japanese and Korean are scored by character, since sacreBLEU's choice needs MeCab, an extra.
TOKENIZERS = {
    **dict.fromkeys(["zh", "zho", "cmn"], "zh"),
    **dict.fromkeys(["ja", "jpn", "ko", "kor"], "char"),
}


def primary_language(language: str) -> str:
    """The code without script or region: `zh` for `zh-Hans` and `zh_CN`."""
    return re.split("[-_]", language)[0].lower()


def bleu_tokenizer(language: str) -> str:
    """sacreBLEU's name for the tokeniser that suits a target language."""
    return TOKENIZERS.get(primary_language(language), "13a")


def corpus_bleu(hypotheses: list[str], references: list[list[str]], language: str) -> float:
    """BLEU from 0 to 100. `references` holds one list of lines for each reference."""
    # `force` spares every validation the warning about tokenised text that final scoring gives.
    bleu = BLEU(tokenize=bleu_tokenizer(language), force=True)
    return bleu.corpus_score(hypotheses, references).score


def score_outputs(
    metric: str, outputs: list[list[str]], references: list[list[str]], language: str
) -> list[Score]:
    """Score several systems' lines against the same references, which are analysed once."""
    scorer = (
        BLEU(tokenize=bleu_tokenizer(language), references=references)
        if metric == "bleu"
        else CHRF(references=references)
    )
    scores = []
    for lines in outputs:
        # sacreBLEU has no public way to a segment's statistics; its own bootstrap calls these.
        statistics = scorer._extract_corpus_statistics(lines, None)
        value = scorer._aggregate_and_compute(statistics).score
        scores.append(Score(value, str(scorer.get_signature()), np.array(statistics, np.int32)))
    return scores


def score_files(hypotheses: Path, references: list[Path], language: str, output: Path) -> None:
    """Write BLEU and chrF, their signatures and each segment's statistics into `output`."""
    *reference_lines, lines = read_aligned([*references, hypotheses])
    scores = {
        metric: score_outputs(metric, [lines], reference_lines, language)[0]
        for metric in ("bleu", "chrf")
    }
    save_scores(scores, output)


def read_aligned(paths: list[Path]) -> list[list[str]]:
    """The lines of each file, which must be as many as the first one's."""
    texts = [read_segments(path) for path in paths]
    for path, lines in zip(paths, texts, strict=True):
        if len(lines) != len(texts[0]):
            raise UserError(
                f"{path} has {len(lines)} lines, but {paths[0]} has {len(texts[0])}. "
                "Every file needs one line for each segment."
            )
    return texts


def read_segments(path: Path) -> list[str]:
    """Anyone's text file, as sacreBLEU reads it: only LF ends a line, and the last needs none."""
    try:
        text = path.read_bytes().decode()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path} is not UTF-8 text (line {line}).") from error
    if not text:
        raise UserError(f"{path} is empty.")
    return [line.rstrip() for line in text.removesuffix("\n").split("\n")]
