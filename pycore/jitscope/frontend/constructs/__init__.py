"""One file for each family of expressions or statements."""
