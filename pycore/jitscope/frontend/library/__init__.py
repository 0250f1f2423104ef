"""Functions that PyTorch itself defines in TorchScript or Python."""
