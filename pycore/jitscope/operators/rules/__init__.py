"""The dtype, shape and cost of what each tensor operator returns.

    rule = find_rule(node.kind, schema)        # None: there is no rule
    results, flops = rule(arguments, context)  # or RejectedError

`call.py` describes the values that go in and come out.
"""

from jitscope.operators.rules.call import Rule, find_rule
from jitscope.operators.rules.support import RejectedError

__all__ = ["RejectedError", "Rule", "find_rule"]
