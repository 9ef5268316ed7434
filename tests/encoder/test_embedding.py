"""From texts to embeddings."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from studies import ROOT
from tiny_bert import POSITIONS, reference_embedding, token_ids, write_tiny_bert

from reviewfit import UserError
from reviewfit.config.specs import EncoderSpec
from reviewfit.encoder.embedding import Encoder, identify_encoder
from reviewfit.io.sample import sample_rows

TEXTS = [text for _, text, *_ in sample_rows()[:40]]
SHORT = [text for text in TEXTS if len(token_ids(text)) <= POSITIONS]


def embed(folder, texts, precision="float32", max_tokens=256, threads=1):
    info = identify_encoder(EncoderSpec(str(folder), max_tokens, precision, 2))
    return np.array(list(Encoder(info, folder).embed(texts, threads)))  # one that remembers nothing


def test_embeddings_match_a_numpy_bert_and_int8_stays_close(tiny):
    texts = [*SHORT, "", "zzz 👍"]
    expected = np.array([reference_embedding(tiny, token_ids(text)) for text in texts])
    np.testing.assert_allclose(embed(tiny, texts), expected, atol=1e-6)
    error = np.linalg.norm(embed(tiny, texts, "int8") - expected)
    assert 0 < error < 0.1 * np.linalg.norm(expected - expected.mean(axis=0))


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_an_embedding_depends_neither_on_the_other_texts_nor_on_the_threads(tiny, precision):
    together = embed(tiny, TEXTS, precision)
    assert np.array_equal(embed(tiny, TEXTS[::-1], precision, threads=3)[::-1], together)
    assert np.array_equal(embed(tiny, TEXTS[7:8], precision), together[7:8])


@pytest.mark.parametrize(("max_tokens", "first", "last"), [(20, 8, 12), (256, 26, 38)])
@pytest.mark.parametrize("repeats", [1, 2000])
def test_a_long_text_keeps_its_beginning_and_its_end(tiny, max_tokens, first, last, repeats):
    ids, text = token_ids(" ".join(TEXTS[:9])), " ".join(TEXTS[:9] * repeats)
    expected = reference_embedding(tiny, ids[:first] + ids[-last:])
    np.testing.assert_allclose(embed(tiny, [text], max_tokens=max_tokens)[0], expected, atol=1e-6)


def test_markup_is_removed_and_a_marker_in_a_review_is_ordinary_text(tiny):
    marked, plain, marker = embed(tiny, ["a <b>dull</b><br />plot", "a dull plot", "dull [SEP]"])
    assert np.array_equal(marked, plain)
    np.testing.assert_allclose(
        marker, reference_embedding(tiny, token_ids("dull [sep]")), atol=1e-6
    )


def test_the_names_and_the_half_precision_of_other_checkpoints_are_read(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "old")
    tensors = {
        "bert."
        + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): values
        for name, values in load_file(tiny / "model.safetensors").items()
    }
    save_file({k: v.astype(np.float16) for k, v in tensors.items()}, folder / "model.safetensors")
    np.testing.assert_allclose(embed(folder, SHORT), embed(tiny, SHORT), atol=2e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "gpt2"}, "not supported: its config.json has `model_type: gpt2`"),
        ({"hidden_act": "relu"}, "not supported.*`hidden_act: relu`"),
        ({"auto_map": {"AutoModel": "custom.Model"}}, "custom code, which reviewfit never runs"),
        ({"num_hidden_layers": 3}, "not those of the BERT model.*encoder.layer.2"),
        ({"hidden_size": 48}, "not those of the BERT model"),
        ({"max_position_embeddings": 512}, "not those of the BERT model"),
    ],
)
def test_an_unsupported_model_is_refused(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        embed(write_tiny_bert(tmp_path / "other", **settings), ["dull"])


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_truncated_or_missing_file_is_named(tiny, tmp_path, name):
    folder = shutil.copytree(tiny, tmp_path / "cut")
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(UserError, match=f"{name} is damaged or incomplete. Replace it"):
        embed(folder, ["dull"])
    (folder / name).rename(folder / "pytorch_model.bin")
    with pytest.raises(UserError, match=f"has no {name}"):
        embed(folder, ["dull"])


def test_the_gpu_provider_is_used_with_float32_if_it_is_installed(tiny, tmp_path, monkeypatch):
    from reviewfit.encoder import bert

    runtime = bert.load_runtime()
    requested, session = [], runtime.InferenceSession

    def on_the_cpu(model, options, providers):
        requested.append(providers[0])
        return session(model, options, providers[-1:])

    monkeypatch.setattr(runtime, "InferenceSession", on_the_cpu)
    folder = str(shutil.copytree(tiny, tmp_path / "copy"))
    assert identify_encoder(EncoderSpec(folder, 64, "auto", 2)).precision == "int8"
    monkeypatch.setattr(runtime, "get_available_providers", lambda: [bert._GPU])
    assert identify_encoder(EncoderSpec(folder, 64, "auto", 2)).precision == "float32"
    assert requested == ["CPUExecutionProvider", "CUDAExecutionProvider"]


def test_the_libraries_are_loaded_only_when_needed_and_without_their_telemetry():
    program = """if True:
        import contextlib, os, sys
        for name in ("ORT", "HF_HUB"):
            os.environ.pop(f"{name}_DISABLE_TELEMETRY", None)
        import reviewfit.model.loading
        assert not {"onnx", "onnxruntime", "huggingface_hub", "tokenizers"} & set(sys.modules)

        from reviewfit.encoder import bert, hub
        sys.modules["onnxruntime"] = None  # so that only what precedes its import is run
        with contextlib.suppress(ImportError):
            bert.load_runtime()
        hub.cached_folder("owner/model")
        from huggingface_hub.constants import HF_HUB_DISABLE_TELEMETRY
        print(os.environ["ORT_DISABLE_TELEMETRY"], HF_HUB_DISABLE_TELEMETRY)
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1 True\n"


@pytest.mark.long
def test_real_models_match_independent_implementations(real_hub):
    """The hub's client reads its settings when it is imported, so this needs a new process."""
    script = ROOT / "tests/encoder/real_models.py"
    environment = real_hub | {"PYTHONPATH": str(ROOT / "tests"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    errors = json.loads(subprocess.check_output([sys.executable, script], env=environment))
    assert errors["e5 against numpy"] < 1e-5
    assert errors["MiniLM against its published ONNX file"] < 1e-5
    assert 0 < errors["e5 int8, as a share of the spread between texts"] < 0.2
