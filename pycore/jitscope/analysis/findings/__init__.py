"""What `jitscope check` finds: one file for each kind of hazard, and `report.py` for them all."""
