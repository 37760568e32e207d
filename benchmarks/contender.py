"""A contender's process. It needs nothing of freerun, so the peers' Python can run it."""

import json
import sys
from importlib import import_module

if __name__ == "__main__":
    module, function = sys.argv[1].split(":")
    work = getattr(import_module(f"benchmarks.{module}"), function)
    for amount in work(**json.loads(sys.argv[2])):
        print("done", amount)
