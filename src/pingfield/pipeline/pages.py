"""Tables of results on Markdown pages, between `<!-- table: NAME -->` and `<!-- end of table -->`.

A table's digests tell whether it is stale without running its experiments, which may take hours.
"""

import inspect
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from pingfield.errors import InputError
from pingfield.figures.catalogue import Table
from pingfield.figures.tables import as_markdown
from pingfield.io.files import write_text
from pingfield.pipeline.config import Config
from pingfield.pipeline.digests import digest
from pingfield.settings import unknown

_BLOCK = re.compile(
    r"^<!-- table: (\S+) -->\n((?:(?!<!-- table: ).)*?)^<!-- end of table -->", re.S | re.M
)


class Block(NamedTuple):
    page: Path
    table: Table
    match: re.Match[str]


def blocks(config: Config, folder: Path) -> Iterator[Block]:
    """Each table on the config's pages, which are sought from `folder`."""
    tables = {table.path: table for study in config.all_studies for table in study.tables}
    for pattern in config.header.pages or ():
        absolute = Path(pattern).is_absolute()
        if not (found := [Path(pattern)] if absolute else sorted(folder.glob(pattern))):
            raise InputError(f"pages: no file matches {pattern!r}")
        for page in found:
            for match in _BLOCK.finditer(page.read_text("utf-8")):
                if match[1] not in tables:
                    raise InputError(f"{page}: {unknown('table', match[1], tables)}")
                yield Block(page, tables[match[1]], match)


def rewrite(config: Config, folder: Path, datasets: Mapping[str, xr.Dataset]) -> dict[str, str]:
    """Write the tables that `datasets` cover, and return the digests of each."""
    written = {}
    for page, table, match in reversed(list(blocks(config, folder))):
        if set(table.datasets) <= datasets.keys():
            text, old = f"\n{as_markdown(table.rows(datasets))}\n", page.read_text("utf-8")
            if text != match[2]:
                write_text(old[: match.start(2)] + text + old[match.end(2) :], page)
            digests = _digests(config, folder, table, text)
            written[table.path] = " ".join(f"{key}={value}" for key, value in digests.items())
    return written


def faults(config: Config, folder: Path, recorded: Mapping[str, str]) -> Iterator[str]:
    """What has changed since each table was written. A parameter that is new does not count."""
    for page, table, match in blocks(config, folder):
        then = dict(word.split("=") for word in recorded.get(table.path, "").split())
        now = _digests(config, folder, table, match[2])
        if not then:
            yield f"{page.name}: the table {table.path} has not been recorded"
        elif changed := [key for key in then if now.get(key, then[key]) != then[key]]:
            yield f"{page.name}: the table {table.path} has another {', '.join(changed)}"


def _digests(config: Config, folder: Path, table: Table, text: str) -> dict[str, str]:
    """Of its text, its function and each of its experiments' parameters, wherever `folder` is."""
    parts: dict[str, object] = {"text": text, "function": inspect.getsource(table.function)}
    values: dict[str, list[object]] = {}
    for parameters in filter(None, map(config.parameters.get, table.datasets)):
        # A nested model is dumped without its defaults, so that it may gain keys too.
        whole = parameters.model_dump(mode="json")
        for key, value in parameters:
            if hasattr(value, "model_dump"):
                whole[key] = value.model_dump(mode="json", exclude_defaults=True)
            values.setdefault(key, []).append(whole.get(key))
    here = json.dumps(str(folder.absolute()))[1:-1]
    parts |= {
        key: json.dumps(each).replace(here, "") for key, each in values.items() if key not in parts
    }
    return {key: digest(value)[:4] for key, value in parts.items()}
