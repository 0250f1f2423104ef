"""The abstract domain: values, facts about them, and the heap that can take a branch back."""
