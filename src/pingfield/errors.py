"""The errors that pingfield raises on purpose. Commands print them without a traceback."""


class PingfieldError(Exception):
    """A failure whose message tells the user the cause."""


class InputError(PingfieldError, ValueError):
    """A file, argument or setting that cannot be used."""
