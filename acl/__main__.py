"""`python -m acl`, the same as the `acl` command."""

import sys

from acl.cli import main

if __name__ == "__main__":
    sys.exit(main())
