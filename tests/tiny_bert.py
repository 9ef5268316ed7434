"""A tiny BERT with random weights, and a plain numpy implementation of BERT to compare with."""

import functools
import json
import re
from collections import Counter

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax

from reviewfit.io.sample import sample_rows

MARKERS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
WIDTH, HEADS, LAYERS, POSITIONS = 32, 2, 2, 64


def words_in(text):
    return re.findall(r"\w+|[^\w\s]", text.lower())


@functools.cache
def vocabulary():
    uses = Counter(word for _, text, *_ in sample_rows()[:500] for word in words_in(text))
    return {word: number for number, word in enumerate([*MARKERS, *sorted(uses)])}


def token_ids(text):
    numbers = vocabulary()
    return [2, *(numbers.get(word, 1) for word in words_in(text)), 3]


def write_tiny_bert(folder, seed=0, **settings):
    """Write the three files. A few words stand out, so that a model can learn the sentiment."""
    random, numbers, tensors = np.random.default_rng(seed), vocabulary(), {}

    def add(module, outputs, inputs=None):
        weight = random.normal(0, 0.1, (outputs, inputs) if inputs else outputs)
        tensors[f"{module}.weight"] = weight + (inputs is None)
        tensors[f"{module}.bias"] = random.normal(0, 0.1, outputs)

    for name, rows in (("word", len(numbers)), ("position", POSITIONS), ("token_type", 2)):
        tensors[f"embeddings.{name}_embeddings.weight"] = random.normal(0, 0.1, (rows, WIDTH))
    ratings, texts = zip(*(row[:2] for row in sample_rows()[:500]), strict=True)
    for rating, text in zip(ratings, texts, strict=True):
        rows = sorted({numbers[word] for word in words_in(text)})
        tensors["embeddings.word_embeddings.weight"][rows, 0] += 0.02 * (rating - np.mean(ratings))
    add("embeddings.LayerNorm", WIDTH)
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        for module in ("self.query", "self.key", "self.value", "output.dense"):
            add(f"{layer}.attention.{module}", WIDTH, WIDTH)
        add(f"{layer}.intermediate.dense", 2 * WIDTH, WIDTH)
        add(f"{layer}.output.dense", WIDTH, 2 * WIDTH)
        add(f"{layer}.attention.output.LayerNorm", WIDTH)
        add(f"{layer}.output.LayerNorm", WIDTH)

    folder.mkdir(parents=True)
    save_file({k: v.astype(np.float32) for k, v in tensors.items()}, folder / "model.safetensors")
    config = {"model_type": "bert", "hidden_size": WIDTH, "num_hidden_layers": LAYERS}
    config |= {"num_attention_heads": HEADS, "max_position_embeddings": POSITIONS, **settings}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(_tokenizer(numbers)))
    return folder


def _tokenizer(numbers):
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    cleaning = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": None}
    pieces = {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": numbers[marker], "content": marker, "special": True, **flags}
            for marker in MARKERS
        ],
        "normalizer": {"type": "BertNormalizer", "lowercase": True, **cleaning},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {"type": "WordPiece", "unk_token": "[UNK]", "vocab": numbers, **pieces},
    }


def reference_embedding(folder, ids):
    """The mean of BERT's last layer in float64, scaled to length 1 (Devlin et al. 2019)."""
    config = json.loads((folder / "config.json").read_text())
    tensors, heads = load_file(folder / "model.safetensors"), config["num_attention_heads"]

    def dense(x, module):
        return x @ tensors[f"{module}.weight"].T + tensors[f"{module}.bias"]

    def layer_norm(x, module):
        standard = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-12)
        return standard * tensors[f"{module}.weight"] + tensors[f"{module}.bias"]

    x = tensors["embeddings.word_embeddings.weight"][ids].astype(float)
    x += tensors["embeddings.position_embeddings.weight"][: len(ids)]
    x = layer_norm(
        x + tensors["embeddings.token_type_embeddings.weight"][0], "embeddings.LayerNorm"
    )
    for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
        q, k, v = (
            dense(x, f"{layer}.attention.self.{role}").reshape(len(ids), heads, -1)
            for role in ("query", "key", "value")
        )
        attention = softmax(np.einsum("ihd,jhd->hij", q, k) / np.sqrt(q.shape[2]), axis=2)
        attended = np.einsum("hij,jhd->ihd", attention, v).reshape(x.shape)
        x = x + dense(attended, f"{layer}.attention.output.dense")
        x = layer_norm(x, f"{layer}.attention.output.LayerNorm")
        wide = dense(x, f"{layer}.intermediate.dense")
        x = x + dense(wide * (1 + erf(wide / np.sqrt(2))) / 2, f"{layer}.output.dense")
        x = layer_norm(x, f"{layer}.output.LayerNorm")
    return x.mean(0) / np.linalg.norm(x.mean(0))
