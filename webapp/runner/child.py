"""The process that a worker starts for one isolated job."""

import sys

from webapp.installation import open_installation
from webapp.runner import execution

if __name__ == "__main__":
    with open_installation().app_context():
        sys.exit(0 if execution.execute(int(sys.argv[1])) else 1)
