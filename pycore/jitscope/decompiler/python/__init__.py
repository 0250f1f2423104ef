"""Building, naming and printing Python syntax trees. It knows nothing of models."""
