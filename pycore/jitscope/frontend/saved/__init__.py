"""An archive's saved code as a compilation unit."""
