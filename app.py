"""The page, as `python app.py [--model FILE]` and Hugging Face Spaces start it."""

import sys

from se2net.cli import main

if __name__ == "__main__":
    main(["app", *sys.argv[1:]])
