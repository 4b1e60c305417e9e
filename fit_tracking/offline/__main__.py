import sys

from fit_tracking.offline.cli import main

if __name__ == "__main__":
    sys.exit(main())
