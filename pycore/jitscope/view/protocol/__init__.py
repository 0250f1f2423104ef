"""The JSON that the page gets. `scripts/write_protocol.py` turns each module here into the page's TypeScript.

These modules hold types alone. Import them under `TYPE_CHECKING`, so that they cost nothing at run time.
"""
