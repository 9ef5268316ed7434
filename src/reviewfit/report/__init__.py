"""Tables, figures, term lists and the page."""
