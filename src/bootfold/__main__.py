"""`python -m bootfold`, for where the command is not on the PATH."""

import sys

from bootfold.cli.main import command

if __name__ == "__main__":
    sys.exit(command())
