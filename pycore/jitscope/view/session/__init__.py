"""The page's requests, answered live or ahead of time."""
