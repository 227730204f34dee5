"""The trainer, as `python -m train` starts it in a clone."""

import sys

from se2net.cli import main

main(["train", *sys.argv[1:]])
