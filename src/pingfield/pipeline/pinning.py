"""The files from which pip installs again the pingfield and the libraries that are running now."""

import hashlib
import re
from base64 import urlsafe_b64encode
from contextlib import suppress
from importlib import metadata
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pingfield import __version__
from pingfield.pipeline.digests import code_digest
from pingfield.runtime.resources import BUNDLED, PACKAGE, ROOT, files_under

# The workflow runs on Linux, where a library that only this system needs may not install.
_LINUX = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
_WHEEL = "Wheel-Version: 1.0\nGenerator: pingfield\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def pinned_environment() -> dict[str, bytes]:
    """`requirements.txt`, and a wheel of pingfield, since this copy may be on no package index."""
    version = f"{__version__}+g{code_digest()[:8]}"  # No index takes a version with a plus.
    lines = [
        "# The versions that made the results. Add each library that your own code imports.",
        "--find-links wheels",
        f"pingfield=={version}",
        *(f"{name}=={number}" for name, number in sorted(_libraries().items())),
    ]
    return {
        "requirements.txt": "".join(f"{line}\n" for line in lines).encode(),
        f"wheels/pingfield-{version}-py3-none-any.whl": _wheel(version),
    }


def _libraries() -> dict[str, str]:
    """The installed version of each library that pingfield needs, directly or not."""
    found: dict[str, str] = {}
    waiting, seen = [("pingfield", "")], set()
    while waiting:
        name, extra = item = waiting.pop()
        seen.add(item)
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name).partition("+")[0]
            for needed in map(Requirement, metadata.requires(name) or ()):
                if not needed.marker or needed.marker.evaluate(_LINUX | {"extra": extra}):
                    items = {(str(canonicalize_name(needed.name)), e) for e in ("", *needed.extras)}
                    waiting += items - seen
    return {name: number for name, number in found.items() if name != "pingfield"}


def _wheel(version: str) -> bytes:
    """In the binary distribution format, from the files of an installation or of a checkout."""
    installed, info = metadata.distribution("pingfield"), f"pingfield-{version}.dist-info"
    files = {f"pingfield/{name}": content for name, content in files_under(PACKAGE).items()}
    files |= {
        f"pingfield/bundled/{n}": content for n, content in files_under(ROOT, *BUNDLED).items()
    }
    described = installed.read_text("METADATA") or ""
    texts = {
        "METADATA": re.sub("(?m)^Version: .*", f"Version: {version}", described, count=1),
        "WHEEL": _WHEEL,
        **{
            name: installed.read_text(name) or ""
            for name in ("entry_points.txt", "licenses/LICENSE")
        },
    }
    files |= {f"{info}/{name}": text.encode() for name, text in texts.items()}
    record = [f"{name},sha256={_hash(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    with ZipFile(wheel := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return wheel.getvalue()


def _hash(content: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
