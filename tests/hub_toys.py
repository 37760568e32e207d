"""A tiny random model of each Hugging Face family, and folders that hold one with a tokeniser."""

import io
import json
from itertools import chain

import pytest
import sentencepiece
import torch

from freerun.corpus.tokens import EOS
from freerun.models.pretrained.options import Framing, PretrainedOptions

RATES = {"dropout": 0.1, "attention_dropout": 0.1, "activation_dropout": 0.1}
BART = RATES | {"d_model": 32, "max_position_embeddings": 128, "forced_eos_token_id": None}
for side in ("encoder", "decoder"):
    BART |= {f"{side}_layers": 2, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 48}
    BART |= {f"{side}_layerdrop": 0.0}
T5 = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 3}
T5 |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 10}
PROPHETNET = RATES | {"hidden_size": 16, "num_buckets": 6, "relative_max_distance": 8}
for side in ("encoder", "decoder"):
    PROPHETNET |= {f"num_{side}_layers": 2, f"num_{side}_attention_heads": 2, f"{side}_ffn_dim": 48}
SCALED = BART | {"scale_embedding": True}

# The model type, its settings, and the tokens before a source, after it, and before a target.
FAMILIES = {
    "bart": ("bart", BART, [22], [], [EOS, 22]),
    "mbart": ("mbart", SCALED, [], [20], [21]),
    "pegasus": ("pegasus", SCALED, [], [], [0]),
    "marian": ("marian", SCALED | {"activation_function": "swish"}, [20], [], [0]),
    "marian-apart": ("marian", SCALED | {"share_encoder_decoder_embeddings": False}, [], [], [0]),
    "m2m_100": ("m2m_100", SCALED, [20], [], [EOS, 21]),
    "t5": ("t5", T5, [20, 21, 22], [], [0]),
    "mt5": ("mt5", T5, [], [], [0]),
    "umt5": ("umt5", T5 | {"tie_word_embeddings": False}, [], [], [0]),
    "prophetnet": ("prophetnet", PROPHETNET | {"max_position_embeddings": 128}, [], [], [EOS]),
}


def transformers():
    return pytest.importorskip("transformers")


def toy_network(family, vocabulary, **tokens):
    model_type, settings, *_ = FAMILIES[family]
    sizes = {"vocab_size": vocabulary}
    if model_type == "marian":
        sizes["decoder_vocab_size"] = vocabulary
    config = transformers().AutoConfig.for_model(model_type, **settings | sizes | tokens)
    network = transformers().AutoModelForSeq2SeqLM.from_config(config).eval()
    if family == "mt5":  # as in the published weights, the output layer is a table of its own
        network.lm_head.weight = torch.nn.Parameter(torch.randn(vocabulary, 32) / 4)
    if family == "marian":
        network.final_logits_bias.normal_()
    return network


def toy_pretrained(family, vocabulary):
    """With the special tokens of freerun's own subwords, so that it reads the same batches."""
    *_, before, after, start = FAMILIES[family]
    pad = 0 if family == "prophetnet" else 1
    tokens = {"pad_token_id": pad, "eos_token_id": EOS, "decoder_start_token_id": start[0]}
    network = toy_network(family, vocabulary, **tokens)
    framing = Framing(
        before_source=before, after_source=after, before_target=start, eos=EOS, banned=[0, 1, 2]
    )
    from freerun.models.pretrained.loading import adapted

    return adapted(network, framing, PretrainedOptions(pretrained="toy"))


WORDS = "one two three four five six seven eight nine ten eins zwei drei vier fünf sechs sieben"
WORDS = f"{WORDS} acht neun zehn translate: summarize:".split()
LETTERS = sorted({*chain(*WORDS), *"<>/"})
PIECES = ["▁", *(f"▁{word}" for word in WORDS), *LETTERS]

# The family of the network that goes with each kind of tokeniser.
TOKENISERS = {
    "bart": "bart",
    "mbart": "mbart",
    "mbart50": "mbart",
    "pegasus": "pegasus",
    "marian": "marian",
    "m2m_100": "m2m_100",
    "nllb": "m2m_100",
    "t5": "t5",
    "mt5": "mt5",
    "prophetnet": "prophetnet",
}


def numbered(tokens):
    return {token: index for index, token in enumerate(tokens)}


def scored(*special):
    return [(token, 0.0) for token in special] + [(piece, -1.0) for piece in PIECES]


def pieces_and_vocabulary(folder, extra):
    """The two files of a tokeniser that runs on SentencePiece itself."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(WORDS),
        model_writer=model,
        model_type="bpe",
        vocab_size=90,
        minloglevel=2,
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *map(pieces.id_to_piece, range(3, 90)), *extra]
    (folder / "pieces").write_bytes(model.getvalue())
    (folder / "vocabulary").write_text(json.dumps(numbered(tokens)))
    return str(folder / "pieces"), str(folder / "vocabulary")


def toy_tokenizer(kind, folder):
    hub, fairseq = transformers(), ("<s>", "<pad>", "</s>", "<unk>")
    match kind:
        case "bart":
            letters = [*fairseq, "Ġ", "Ã", "¼", *LETTERS, "<mask>"]
            return hub.BartTokenizer(vocab=numbered(letters), merges=[])
        case "mbart":
            return hub.MBartTokenizer(vocab=scored(*fairseq))
        case "mbart50":
            return hub.MBart50Tokenizer(vocab=scored(*fairseq))
        case "pegasus":
            special = "<pad>", "</s>", "<mask_1>", "<mask_2>", "<unk>", "<n>"
            return hub.PegasusTokenizer(vocab=scored(*special), offset=2)
        case "marian":
            pieces, vocabulary = pieces_and_vocabulary(folder, [">>deu<<", ">>nld<<"])
            with pytest.MonkeyPatch.context() as patch:  # it asks for a library that it never uses
                patch.setattr("warnings.warn", lambda *_: None)
                return hub.MarianTokenizer(pieces, pieces, vocabulary, None, "en", "gem")
        case "m2m_100":
            pieces, vocabulary = pieces_and_vocabulary(folder, [])
            return hub.M2M100Tokenizer(vocabulary, pieces)
        case "nllb":
            merges = sorted(
                {(f"▁{word[:at]}", word[at]) for word in WORDS for at in range(len(word))}
            )
            tokens = [*fairseq, "▁", *LETTERS, *map("".join, merges)]
            return hub.NllbTokenizer(vocab=numbered(tokens), merges=merges)
        case "t5" | "mt5":
            return hub.T5Tokenizer(vocab=scored("<pad>", "</s>", "<unk>"), extra_ids=0)
        case "prophetnet":
            tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[X_SEP]", "funf", *WORDS]
            (folder / "vocabulary").write_text("\n".join(tokens) + "\n", encoding="utf-8")
            return hub.ProphetNetTokenizer(str(folder / "vocabulary"))


def hub_folder(folder, kind):
    """What `save_pretrained` writes, with the start tokens of the published models."""
    folder.mkdir(exist_ok=True)
    torch.manual_seed(0)
    tokenizer = toy_tokenizer(kind, folder)
    pad, eos = tokenizer.pad_token_id, tokenizer.eos_token_id or tokenizer.sep_token_id
    start = pad if kind in ("pegasus", "marian", "t5", "mt5") else eos
    tokens = {"pad_token_id": pad, "eos_token_id": eos, "decoder_start_token_id": start}
    ids = [*tokenizer.get_vocab().values(), *getattr(tokenizer, "lang_token_to_id", {}).values()]
    size = max(ids) + 4  # output layers are often a little wider
    network = toy_network(TOKENISERS[kind], size, **tokens)
    with torch.no_grad():
        for name, weight in network.named_parameters():
            if "embed_positions" not in name:
                weight += torch.randn_like(weight) * 0.3
    if kind == "bart":
        network.generation_config.forced_bos_token_id = tokenizer.bos_token_id
    if kind == "marian":
        network.generation_config.bad_words_ids = [[pad]]
    if kind == "t5":
        network.config.task_specific_params = {
            "translation_en_to_de": {"prefix": "translate: ", "num_beams": 3},
            "summarization": {"prefix": "summarize: ", "min_length": 5, "max_length": 9},
        }
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
