"""How to call a function: its inputs, inferred from its code and weights, and what they give."""

from jitscope.analysis.signature.inference import infer_signature
from jitscope.analysis.signature.signature import Signature

__all__ = ["Signature", "infer_signature"]
