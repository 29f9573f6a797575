"""Digests of the package's own source, which trigger reruns."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).parent


def source_digest(*parts: str) -> str:
    """A digest of the named subpackages and of the top-level modules that they all may import."""
    shared = (path for path in PACKAGE.glob("*.py") if path.stem not in {"api", "cli"})  # no job runs these two
    files = [*shared, *(path for part in parts for path in (PACKAGE / part).rglob("*.*"))]
    digest = hashlib.sha256()
    for path in sorted(files):
        if path.suffix in {".py", ".html", ".css", ".js"} and not path.name.startswith("."):  # an editor's lock file
            digest.update(path.relative_to(PACKAGE).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:16]
