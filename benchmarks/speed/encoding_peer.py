"""Encode with sentence-transformers: python encoding_peer.py REPOSITORY@REVISION.

It reads [token limit, texts] as JSON, and prints [seconds, embeddings].
"""

import json
import sys
import time

from sentence_transformers import SentenceTransformer

repository, _, revision = sys.argv[1].partition("@")
model = SentenceTransformer(repository, revision=revision)
model.max_seq_length, texts = json.load(sys.stdin)
model.encode(["A first call, which is slower."])
started = time.perf_counter()
vectors = model.encode([f"query: {text}" for text in texts], normalize_embeddings=True)
print(json.dumps([time.perf_counter() - started, vectors.tolist()]))
