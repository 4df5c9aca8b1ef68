"""`python -m navmetrics_ros` is the `navmetrics` command."""

import sys

from navmetrics_ros.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
