"""Turns short texts into unit vectors."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from graphmem.errors import GraphmemError

Vectors = NDArray[np.float32]
_ONNX_REPOSITORY = "Xenova/all-MiniLM-L6-v2"  # sentence-transformers/all-MiniLM-L6-v2, exported to ONNX
_MOST_TOKENS = 256  # what the original model is set to
_BATCH = 32


class Embedder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> Vectors: ...


class OnnxMiniLM:
    """The default. It gives the same vectors as the original, and starts in a fraction of the time without torch."""

    name = _ONNX_REPOSITORY

    def __init__(self) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(_download("tokenizer.json"))
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        self._tokenizer.enable_padding()  # to the longest in the batch; the file says always to 128
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the agent needs the cores too
        self._model = onnxruntime.InferenceSession(_download("onnx/model.onnx"), options, ["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str]) -> Vectors:
        return np.concatenate([self._batch(texts[start : start + _BATCH]) for start in range(0, len(texts), _BATCH)])

    def _batch(self, texts: Sequence[str]) -> Vectors:
        encoded = self._tokenizer.encode_batch(list(texts))
        ids = np.array([text.ids for text in encoded], dtype=np.int64)
        mask = np.array([text.attention_mask for text in encoded], dtype=np.int64)
        per_token = self._model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        pooled = (per_token * mask[..., None]).sum(axis=1)
        return np.asarray(pooled / np.linalg.norm(pooled, axis=1, keepdims=True), dtype=np.float32)


class SentenceTransformers:
    """Any model that the sentence-transformers library loads, on a GPU if there is one."""

    def __init__(self, name: str) -> None:
        try:
            from sentence_transformers import SentenceTransformer

            self.name, self._model = name, SentenceTransformer(name)
        except ImportError:
            raise GraphmemError(f"the embedder {name!r} needs graphmem's sentence-transformers extra") from None
        except (OSError, ValueError) as error:
            raise GraphmemError(f"the embedder {name!r} cannot be loaded: {error}") from error

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors = self._model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float32)


@cache
def load_embedder(name: str | None) -> Embedder | None:
    """The named model, or the default. None if the default cannot be had, which is said once."""
    if name:
        return SentenceTransformers(name)
    try:
        return OnnxMiniLM()
    except OSError as error:
        message = "The embedding model could not be downloaded (%s), so questions are matched by their words alone."
        logging.getLogger("graphmem").warning(message, type(error).__name__)
        return None


def _download(file: str) -> str:
    """From the cache if it is there, so that a question never waits for the network twice."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(_ONNX_REPOSITORY, file)
    return cached if isinstance(cached, str) else str(hf_hub_download(_ONNX_REPOSITORY, file))
