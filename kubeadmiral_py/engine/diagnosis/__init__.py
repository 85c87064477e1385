"""Finding what is wrong with a workload as it is stored. Start reading at `diagnose.py`."""
