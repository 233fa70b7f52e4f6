"""`python -m bootfold`, for where the command is not on the PATH."""

import sys

from bootfold.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
