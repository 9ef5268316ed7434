"""The objective, and the solvers that minimise it. They know matrices, not words or files."""
