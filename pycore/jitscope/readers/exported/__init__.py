"""`torch.export` programs (.pt2), read into the same IR as TorchScript."""
