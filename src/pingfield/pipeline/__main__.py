"""What each rule runs: `python -m pingfield.pipeline OUTPUT_FOLDER FINGERPRINT STEP ARGUMENTS`."""

import os
import sys

from pingfield.process import collect_garbage_rarely, exit_on_error, keep_data_folder

out, fingerprint, step, *arguments = sys.argv[1:]
collect_garbage_rarely()
with exit_on_error():
    from pingfield.pipeline.jobs import Job
    from pingfield.pipeline.receipts import records_name

    job = Job(fingerprint, records_name())
    keep_data_folder()
    os.chdir(out)
    getattr(job, step)(*arguments)
