"""One file for each family of nodes. Each has a table, `HANDLERS`, from node kinds to functions."""
