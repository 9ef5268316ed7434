"""From files to labelled reviews, their copies and their split."""
