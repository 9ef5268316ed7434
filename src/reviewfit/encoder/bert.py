"""Build a BERT network for ONNX Runtime from its weights, and run it on one text at a time.

With int8, the inputs of each matrix product are rounded on a scale that depends on their range. In
a batch, that range would depend on the other texts. So there are no batches, and no padding.
"""

import os
from collections.abc import Mapping
from types import ModuleType
from typing import cast

import numpy as np
import onnx
from onnx import helper, numpy_helper

from reviewfit.arrays import Floats, Ints
from reviewfit.encoder.hub import BertConfig

_GPU, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_CONTRIB = "com.microsoft"  # the domain of the operators that ONNX Runtime adds to the standard
_OPSETS, _IR_VERSION = {"": 17, _CONTRIB: 1}, 8
# Weights use only seven of their eight bits. A processor without VNNI adds two products of a weight
# and an input in 16 bits, which would overflow with larger weights.
_LARGEST_WEIGHT = 63


def load_runtime() -> ModuleType:
    """Import ONNX Runtime, after turning off the usage data that it would send to its maker."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return cast(ModuleType, onnxruntime)


def has_gpu_provider() -> bool:
    return _GPU in load_runtime().get_available_providers()


class Bert:
    """A BERT network. Each call uses one thread, and several threads may call it at once."""

    def __init__(self, config: BertConfig, tensors: Mapping[str, Floats], int8: bool) -> None:
        """Build the network. Tensors that do not fit the config raise a KeyError that names one."""
        weights = {_standard_name(name): tensor for name, tensor in tensors.items()}
        self._words = weights["embeddings.word_embeddings.weight"]
        positions = weights["embeddings.position_embeddings.weight"]
        first_type = weights["embeddings.token_type_embeddings.weight"][0]
        self._positions = np.add(positions, first_type, dtype=np.float32)
        if self._positions.shape != (config.max_position_embeddings, config.hidden_size):
            raise KeyError("embeddings.position_embeddings.weight")
        self.vocabulary_size = len(self._words)
        runtime = load_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # so that no sum depends on the number of cores
        options.log_severity_level = 3  # errors only
        # An int8 model stays on the processor, where its training rows were encoded.
        providers = [_GPU, _CPU] if has_gpu_provider() and not int8 else [_CPU]
        model = _Graph(config, weights, int8).build()
        self._session = runtime.InferenceSession(model.SerializeToString(), options, providers)

    def embed(self, token_ids: Ints) -> Floats:
        """Return the mean of the tokens' vectors in the last layer, scaled to length 1."""
        inputs = self._words[token_ids].astype(np.float32) + self._positions[: token_ids.size]
        mean = self._session.run(None, {"input": inputs[None]})[0][0].mean(axis=0, dtype=np.float64)
        return np.asarray(mean / (np.sqrt(np.square(mean).sum()) or 1), np.float32)


def _standard_name(name: str) -> str:
    """Return a tensor's name without the variations of older models, or of those with a head."""
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")


class _Graph:
    """Collects the operators of the network. Each method returns the name of its result."""

    def __init__(self, config: BertConfig, weights: Mapping[str, Floats], int8: bool) -> None:
        self._config, self._weights, self._int8 = config, weights, int8
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def build(self) -> onnx.ModelProto:
        hidden = self._normalise("input", "embeddings.LayerNorm")
        for number in range(self._config.num_hidden_layers):
            hidden = self._layer(hidden, f"encoder.layer.{number}")
        shape: list[int | str] = [1, "tokens", self._config.hidden_size]
        inputs, outputs = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
            for name in ("input", hidden)
        )
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)

    def _layer(self, hidden: str, layer: str) -> str:
        roles = ("query", "key", "value")
        projections = [self._linear(hidden, f"{layer}.attention.self.{role}") for role in roles]
        heads = self._config.num_attention_heads
        attended = self._apply("MultiHeadAttention", projections, _CONTRIB, num_heads=heads)
        hidden = self._residual(hidden, attended, f"{layer}.attention.output")
        widened = self._linear(hidden, f"{layer}.intermediate.dense")
        return self._residual(hidden, self._apply("Gelu", [widened], _CONTRIB), f"{layer}.output")

    def _residual(self, hidden: str, branch: str, module: str) -> str:
        total = self._apply("Add", [self._linear(branch, f"{module}.dense"), hidden])
        return self._normalise(total, f"{module}.LayerNorm")

    def _normalise(self, values: str, module: str) -> str:
        inputs = [values, *map(self._constant, self._parameters(module))]
        return self._apply("LayerNormalization", inputs, epsilon=self._config.layer_norm_eps)

    def _linear(self, values: str, module: str) -> str:
        weight, bias = self._parameters(module)  # the weight has a row for each output
        if not self._int8:
            product = self._apply("MatMul", [values, self._constant(weight.T)])
            return self._apply("Add", [product, self._constant(bias)])
        scale = np.maximum(np.abs(weight).max(axis=1), np.float32(1e-30)) / _LARGEST_WEIGHT
        rounded = np.round(weight.T / scale).astype(np.int8)
        no_zero_point = ""
        inputs = [*map(self._constant, (rounded, scale)), no_zero_point, self._constant(bias)]
        return self._apply("DynamicQuantizeMatMul", [values, *inputs], _CONTRIB)

    def _parameters(self, module: str) -> list[Floats]:
        tensors = (self._weights[f"{module}.{kind}"] for kind in ("weight", "bias"))
        return [np.asarray(tensor, np.float32) for tensor in tensors]

    def _constant(self, tensor: Floats | Ints) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(tensor), name))
        return name

    def _apply(self, operator: str, inputs: list[str], domain: str = "", **settings: float) -> str:
        name = f"result{len(self._nodes)}"
        node = helper.make_node(operator, inputs, [name], domain=domain)
        node.attribute.extend(helper.make_attribute(*setting) for setting in settings.items())
        self._nodes.append(node)
        return name
