"""What the side panels say of a box, a module or a tensor."""
