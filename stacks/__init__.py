"""Runs real programs on HotSpot and on a home of rjava, and compares results, time and memory.

`__main__` installs each program of `programs` and starts one `trial` for each VM. A trial lives in a `sandbox`, where
the program's module drives a `Run` while a `Census` watches its processes. `report` compares the outcomes.
"""
