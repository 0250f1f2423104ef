"""`python -m jitscope`."""

import sys

from jitscope.cli import main

sys.exit(main())
