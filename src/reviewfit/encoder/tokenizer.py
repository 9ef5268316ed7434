"""An encoder's tokenizer.

The library `tokenizers` changed its interface in version 1.0. Both are supported, because
`transformers` needs the older one, and researchers often have it in the same environment.
"""

from pathlib import Path

import numpy as np

from reviewfit.arrays import Ints
from reviewfit.encoder.architecture import damaged_file


class EncoderTokenizer:
    """It neither cuts nor pads a text, and reads a marker such as "[SEP]" in it as plain text."""

    def __init__(self, path: Path, encoder: str) -> None:
        import tokenizers

        self._options = {}
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(path))
            if hasattr(tokenizer, "compile"):
                tokenizer.truncation = tokenizer.padding = None
                tokenizer, self._options = tokenizer.compile(), {"encode_special_tokens": True}
            else:
                tokenizer.no_truncation()
                tokenizer.no_padding()
                tokenizer.encode_special_tokens = True
        except Exception:  # older versions raise no more specific type
            raise damaged_file(path, encoder) from None
        self._tokenizer, self.vocabulary_size = tokenizer, int(tokenizer.get_vocab_size())

    def token_ids(self, text: str, markers: bool = True) -> Ints:
        """Return the text's tokens, by default between the markers for its start and its end."""
        tokens = self._tokenizer.encode(text, add_special_tokens=markers, **self._options)
        return np.array(tokens.ids, np.int32)
