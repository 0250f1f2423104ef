"""The layouts in which PyTorch saves programs and checkpoints."""
