"""Two models as the page shows them: one merged picture, or one tree."""
