"""Drawing a study's figures with matplotlib. kinds.py lists them, and canvas.py styles them."""
