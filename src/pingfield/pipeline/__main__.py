"""What each rule runs: `python -m pingfield.pipeline OUTPUT_FOLDER STEP ARGUMENTS`."""

import os
import sys

from pingfield.process import collect_garbage_rarely, exit_on_error, keep_data_folder

out, step, *arguments = sys.argv[1:]
collect_garbage_rarely()
with exit_on_error():
    from pingfield.pipeline import jobs

    keep_data_folder()
    os.chdir(out)
    getattr(jobs, step)(*arguments)
