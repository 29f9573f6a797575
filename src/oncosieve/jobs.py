"""What every workflow job does around its work."""

import resource
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from oncosieve.errors import InputError


@contextmanager
def logged(log: str) -> Iterator[None]:
    """Send warnings to the job's log. Bad input ends the job with its message and no traceback."""
    started = time.perf_counter()
    with Path(log).open("w", encoding="utf-8", buffering=1) as stream, redirect_stderr(stream):
        try:
            yield
        except InputError as error:
            print(f"Error: {error}", file=stream)
            sys.exit(f"\nError: {error}\n")
        except Exception:
            traceback.print_exc()
            raise
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        print(f"Finished in {time.perf_counter() - started:.2f} s, with a peak memory of {peak:.0f} MB.", file=stream)
