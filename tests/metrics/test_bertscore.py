import pytest
import torch

from freerun.errors import UserError
from freerun.metrics.options import MetricOptions, check
from freerun.metrics.scores import score_texts
from freerun.metrics.texts import Texts

transformers = pytest.importorskip("transformers")
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "c", "d"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 12}
    config = transformers.BertConfig(
        vocab_size=len(WORDS),
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=1.0,
        **sizes,
    )
    transformers.BertModel(config).save_pretrained(folder)
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder


def bertscore(outputs, references, model, layer=None):
    options = MetricOptions(model=str(model), layer=layer)
    (score,) = score_texts("bertscore", options, Texts([outputs], references, "en"))
    return score.statistics[:, 0].tolist()


@torch.no_grad()
def test_greedy_matching_of_the_chosen_layer_by_hand(folder):
    model = transformers.BertModel.from_pretrained(folder)
    output, reference = (
        model(torch.tensor([ids]), output_hidden_states=True).hidden_states[1][0]
        for ids in ([2, 5, 6, 3], [2, 6, 7, 8, 3])
    )
    precision, recall = (
        sum(
            max(torch.cosine_similarity(word, token, dim=0) for token in other)
            for word in one[1:-1]
        )
        / (len(one) - 2)
        for one, other in [(output, reference), (reference, output)]
    )
    expected = float(200 * precision * recall / (precision + recall))
    assert bertscore(["a b"], [["b c d"]], folder, 1) == pytest.approx([expected], abs=1e-3)


def test_empty_overlong_and_perfect_outputs_and_the_best_reference(folder):
    outputs, references = ["", "a " * 50, "a b"], [["a", "a " * 60, "c"], ["", "", "a b"]]
    assert bertscore(outputs, references, folder, 2) == pytest.approx([0, 100, 100], abs=1e-3)


def test_a_layer_must_be_known_and_exist(folder):
    with pytest.raises(UserError, match="needs a layer"):
        check("bertscore", MetricOptions(model=folder.name), folder.parent)
    with pytest.raises(UserError, match="not an encoder with a layer 3"):
        bertscore(["a"], [["a"]], folder, 3)


@pytest.mark.slow
def test_a_real_model_scores_as_the_authors_package_does():
    outputs = ["On the table are two apples.", "28-year-old chef found dead in San Francisco mall"]
    references = ["There are two bananas on the table.", "A chef, 28, was found dead in a mall."]
    scores = bertscore(outputs, [references], "distilbert/distilbert-base-uncased")
    assert scores == pytest.approx([91.84, 83.80], abs=0.01)  # from bert-score 0.3.13
