"""Finds an overload in jitscope's own table of operators."""

from jitscope.operators.table import old_overloads, overloads


def schema_of(name, overload):
    return next((schema for schema in overloads(name) + old_overloads(name) if schema.overload == overload), None)
