"""How much a file may ask for. docs/safety.md explains each limit, and a test keeps the two alike."""

from typing import Final

MIB: Final = 1 << 20

ZIP_ENTRIES: Final = 1_000_000
RECORD_BYTES: Final = 128 * MIB
"""One record that is read whole: a pickle, a JSON file, a zip directory."""
CODE_BYTES: Final = 32 * MIB
"""One file of saved code or of Python source."""
ARCHIVE_TEXT_BYTES: Final = 256 * MIB
"""All the code and debug records of one archive together."""
ARCHIVE_STEPS: Final = 20_000_000
"""The instructions in all the debug records of an archive, or in all the pickles that an audit reads."""

BUNDLE_DEPTH: Final = 4
BUNDLE_MEMBERS: Final = 100_000
BUNDLE_MODELS: Final = 100
"""Those that lie unzipped in folders of one archive."""
FOLDER_DEPTH: Final = 3
"""The levels of a folder on disk that are searched for models."""
INFLATED_BYTES: Final = 1024 * MIB
INFLATED_RATIO: Final = 20
"""Unpacking a bundle may yield `INFLATED_BYTES` plus this many times the size of the file."""

NESTING: Final = 400
"""Containers within containers, in a pickle or in JSON. WebAssembly's stack ends near 900."""
PICKLE_STEPS: Final = 10_000_000
PICKLE_CONTAINERS: Final = 1_500_000
PICKLE_MEMO: Final = 3_000_000
PICKLE_TENSORS: Final = 300_000
PICKLE_GLOBALS: Final = 100_000
PICKLE_SHARING: Final = 2_000_000
"""The values that a pickle would gain if each shared container were written out wherever it is used."""
JSON_VALUES: Final = 8_000_000
NAME_BYTES: Final = 64 * MIB
"""All the dotted names of a state dict together."""
SUBGRAPH_DEPTH: Final = 32
MODULE_DEPTH: Final = 100
"""Of an exported program."""
EXPORTED_NODES: Final = 1_000_000

TENSOR_RANK: Final = 64
REPEATED_VALUES: Final = 10_000_000
"""The values that reading a tensor may yield beyond those stored, as an expanded or sparse one does."""
