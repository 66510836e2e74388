import sys


def job(step):
    """The command that runs one of `pingfield.pipeline.jobs`, with its errors in the rule's log."""
    start = "{sys.executable:q} -P -m pingfield.pipeline {OUT:q} {params.fingerprint}"
    return start + " " + step + " 2> {log:q}"
