"""What the rules share."""


class RejectedError(Exception):
    """The real operator would raise. The text completes a sentence: "expects 64 channels, got 32"."""
