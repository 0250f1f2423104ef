"""The state of a function under compilation, and the dispatch to each construct."""
