"""What changed between two models: in their weights, and in what their modules compute."""
