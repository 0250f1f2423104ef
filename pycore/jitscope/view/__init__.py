"""A model as the JSON that the page shows."""
