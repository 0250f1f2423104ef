"""Text to syntax trees.

Saved code and Python source both become standard `ast` nodes. In both, `col_offset` and
`end_col_offset` count characters from the start of the whole text, and line numbers are not kept.
"""
