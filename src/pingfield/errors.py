"""The errors that pingfield raises on purpose, and how a message names an option."""

from collections.abc import Iterable

FLAGS: dict[str, str] = {}
"""The flag of each keyword. The shell fills this in for the command that it runs."""


class PingfieldError(Exception):
    """A failure whose message tells the user the cause. Commands print it without a traceback."""


class InputError(PingfieldError, ValueError):
    """A file, argument or setting that cannot be used.

    `field` is the keyword of the option at fault, if there is just one. It starts the message.
    """

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(f"{option(field)}: {message}" if field else message)
        self.field = field


def listed(names: Iterable[str], most: int = 20) -> str:
    """Names with commas between them. A list that is cut says so."""
    names = list(names)
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def option(*fields: str, value: str | None = None) -> str:
    """Options as the user types them: keywords in Python, and flags in the shell.

        raise InputError(f"{name}: states no sample rate; give {option('sample_rate_hz')}")

    Several are listed as "a, b and c". Call it where the message is made, not on import.
    """
    *others, last = (FLAGS.get(field, field) for field in fields)
    if value is not None:
        last += f" {value}" if fields[-1] in FLAGS else f"={value!r}"
    return f"{', '.join(others)} and {last}" if others else last
