"""Moves the wall clock of each Python process by the seconds in the file `offset` beside this."""

import time
from pathlib import Path

offset = float(Path(__file__).with_name("offset").read_text())
real, real_ns = time.time, time.time_ns
time.time = lambda: real() + offset
time.time_ns = lambda: real_ns() + int(offset * 10**9)
