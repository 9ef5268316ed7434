"""From text to tokens, n-grams and counts."""
