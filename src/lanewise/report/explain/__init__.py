"""A compilation made visible: the code after each pass, annotated listings, and the HTML page."""
