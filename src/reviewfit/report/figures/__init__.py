"""Drawing a study's figures with matplotlib. canvas.py has their style."""
