"""The process that fold_names.py starts: a Source comes in, and its folds or an error go out."""

import json
import pickle
import sys

from reviewfit.errors import UserError
from reviewfit.io.folds import folds_in

if __name__ == "__main__":
    try:
        print(json.dumps(folds_in(pickle.load(sys.stdin.buffer))))
    except (UserError, OSError) as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(1)
