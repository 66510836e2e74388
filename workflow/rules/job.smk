import shlex
import sys


def job(step):
    """The command that runs one of `pingfield.pipeline.jobs`, with its errors in the rule's log."""
    python = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
    return f"{python} -P -m pingfield.pipeline.jobs {step} 2> {{log:q}}"
