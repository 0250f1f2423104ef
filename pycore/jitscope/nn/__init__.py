"""What each `torch.nn` layer takes, holds and runs."""
