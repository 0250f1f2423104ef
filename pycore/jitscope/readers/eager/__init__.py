"""Reads an ordinary `nn.Module` from its source, which is interpreted and never run. See docs/source.md."""
