"""How Python spells each operator."""
