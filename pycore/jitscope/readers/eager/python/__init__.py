"""A bounded interpreter for the Python that model files use."""
