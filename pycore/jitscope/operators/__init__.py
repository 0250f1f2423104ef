"""PyTorch's operators: their schemas, the choice among overloads, and the values of the scalar ones."""
