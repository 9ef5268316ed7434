"""Print how far the embeddings of two real encoders are from independent implementations."""

import json

import numpy as np
from huggingface_hub import hf_hub_download
from tiny_bert import reference_embedding
from tokenizers import Tokenizer

from reviewfit.config.encoders import ENGLISH
from reviewfit.config.specs import EncoderSpec
from reviewfit.encoder.bert import load_runtime
from reviewfit.encoder.embedding import identify_encoder, open_encoder
from reviewfit.encoder.hub import encoder_folder

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [
    "The room was spotless, and the staff could not have been kinder.",
    "Crashes every time I log in. Support never answered!",
    "Café food: so-so 👍",
    "A slow, thoughtful novel about three sisters, which rewards patience. " * 9,
]


def ours(name, precision):
    info = identify_encoder(EncoderSpec(name, 256, precision, 2))
    return np.array(list(open_encoder(info, None).embed(TEXTS)))


def ids_of(name, prefix=""):
    tokenizer = Tokenizer.from_file(str(encoder_folder(name) / "tokenizer.json")).compile()
    return [list(tokenizer.encode(prefix + t, padding=None, truncation=None).ids) for t in TEXTS]


def published_minilm(ids):
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    tokens = np.array([ids], np.int64)
    inputs = {"input_ids": tokens, "attention_mask": tokens * 0 + 1, "token_type_ids": tokens * 0}
    mean = load_runtime().InferenceSession(path).run(None, inputs)[0][0].mean(axis=0)
    return mean / np.linalg.norm(mean)


if __name__ == "__main__":
    folder, e5 = encoder_folder(ENGLISH.name), ours(ENGLISH.name, "float32")
    plain = [reference_embedding(folder, ids) for ids in ids_of(ENGLISH.name, "query: ")]
    published = list(map(published_minilm, ids_of(MINILM)))
    rounding = np.linalg.norm(ours(ENGLISH.name, "int8") - e5) / np.linalg.norm(e5 - e5.mean(0))
    errors = {
        "e5 against numpy": np.abs(e5 - plain).max(),
        "MiniLM against its published ONNX file": np.abs(ours(MINILM, "float32") - published).max(),
        "e5 int8, as a share of the spread between texts": rounding,
    }
    print(json.dumps({name: float(error) for name, error in errors.items()}))
