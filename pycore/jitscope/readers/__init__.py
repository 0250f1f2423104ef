"""Each supported file format, read into a `Model`."""
