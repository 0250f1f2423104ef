"""What the interpreter does with values that only the real run knows: it writes them into a graph."""
