"""`python -m reviewfit` is the `reviewfit` command."""

import sys

from reviewfit.cli.main import main

sys.exit(main())
