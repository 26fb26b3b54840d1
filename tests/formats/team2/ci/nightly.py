"""One night of the gate. This is `symgate nightly`, whose --help lists the flags."""

import runpy
import sys
from importlib.util import find_spec

if find_spec("symgate") is None:  # Python's own exit code, 1, would say that the model got worse.
    print("No verdict: symgate is not installed for this Python.", file=sys.stderr)
    sys.exit(75)
sys.argv.insert(1, "nightly")
runpy.run_module("symgate", run_name="__main__")
