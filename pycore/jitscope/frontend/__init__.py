"""Syntax trees to graphs."""
