"""An entry of a study's `metrics`, and what can be known to be wrong with it before any job."""

from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from freerun.errors import UserError
from freerun.metrics.formulas import METRICS
from freerun.options import Options

ROUGE = ("rouge1", "rouge2", "rougeL", "rougeLsum")
OWN_KEYS = {
    **dict.fromkeys(ROUGE, ("stem",)),
    "bleu_tokenized": ("tokenizer", "lowercase", "normalize_punctuation"),
    "bertscore": ("model", "revision", "layer"),
}
# The layers that BERTScore's authors chose on WMT16, by the model's name without its publisher.
BEST_LAYERS = {
    "bert-base-chinese": 8,
    "bert-base-multilingual-cased": 9,
    "bert-base-uncased": 9,
    "bert-large-uncased": 18,
    "deberta-xlarge-mnli": 40,
    "distilbert-base-uncased": 5,
    "roberta-base": 10,
    "roberta-large": 17,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
}


class MetricOptions(Options):
    label: str | None = None
    """What tables and figures call it."""
    file: str | None = None
    """A Python file of your own, with a function `score(sources, outputs, references)`."""
    stem: bool = True
    """ROUGE: whether English words are stemmed."""
    tokenizer: Literal["compound_split", "moses", "sacrebleu"] | None = None
    """`bleu_tokenized`: how text is split. By default `sacrebleu` for English, Chinese, Japanese
    and Korean, and otherwise `compound_split`."""
    lowercase: bool = False
    """`bleu_tokenized`: whether case is ignored."""
    normalize_punctuation: bool = False
    """`bleu_tokenized`: whether Moses first unifies quotes, dashes and spaces."""
    model: str | None = None
    """`bertscore`: an encoder's name on the Hugging Face hub, or a folder. By default the usual one
    for the language."""
    revision: str | None = None
    """`bertscore`: the model's branch, tag or commit."""
    layer: PositiveInt | None = None
    """`bertscore`: the layer whose vectors are matched. By default its authors' choice, which is
    known for the common BERT and RoBERTa models."""

    def resolved(self, base: Path) -> "MetricOptions":
        """With the paths that are relative to `base` made absolute, as scoring needs them."""
        paths = {"file": self.file} if self.file else {}
        if self.model and (base / Path(self.model).expanduser()).is_dir():
            paths["model"] = self.model
        return self.model_copy(
            update={key: str((base / Path(p).expanduser()).resolve()) for key, p in paths.items()}
        )


def best_layer(model: str) -> int | None:
    return BEST_LAYERS.get(Path(model).name)


def check(name: str, options: MetricOptions, base: Path) -> None:
    """`base` is the folder that paths are relative to. Runs no user's code, and loads no model."""
    if name not in METRICS and not options.file:
        raise UserError(
            f"Unknown metric {name!r}. Choose from {', '.join(METRICS)}, "
            "or give a Python file of your own."
        )
    if name in METRICS and options.file:
        raise UserError(f"The metric {name} is built in. Give {options.file} another name.")
    allowed = ["label", *(OWN_KEYS.get(name, ()) if name in METRICS else ["file"])]
    for key in options.model_dump(exclude_defaults=True):
        if key not in allowed:
            raise UserError(f"The metric {name} has no option {key}, only {', '.join(allowed)}.")
    if file := options.resolved(base).file:
        check_file(Path(file))
    if name == "bertscore":
        check_bertscore(options)


def check_file(path: Path) -> None:
    if path.suffix != ".py" or not path.is_file():
        raise UserError(f"There is no Python file {path}.")
    try:
        code = compile(path.read_bytes(), path, "exec")
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}.") from None
    if "score" not in code.co_names:
        raise UserError(f"{path} must define a function score(sources, outputs, references).")


def check_bertscore(options: MetricOptions) -> None:
    if find_spec("transformers") is None:
        raise UserError("The metric bertscore needs an extra: pip install 'freerun[bertscore]'")
    if options.model and not (options.layer or best_layer(options.model)):
        raise UserError(
            f"The metric bertscore needs a layer for {options.model}. "
            f"It knows the best one only for {', '.join(BEST_LAYERS)}."
        )
