"""Digests of the package's own source, which trigger reruns."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).parent


def source_digest(*parts: str) -> str:
    """A digest of the named subpackages and of the top-level modules that they all may import."""
    files = [*PACKAGE.glob("*.py"), *(path for part in parts for path in (PACKAGE / part).rglob("*.*"))]
    digest = hashlib.sha256()
    for path in sorted(files):
        if path.suffix in {".py", ".html", ".css", ".js"}:
            digest.update(path.relative_to(PACKAGE).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:16]
