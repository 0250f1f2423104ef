import os

from jitscope.faults import STRICT

# Commands that the tests start inherit it.
os.environ[STRICT] = "1"
