"""The Python side of `kernhone mcp`."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    try:
        from .tools import make_server
        from .transports import main
    except ImportError as fault:
        print(
            f"kernhone: mcp needs release 2 of the MCP SDK ({fault}). "
            f"Run: {sys.executable} -m pip install 'mcp>=2'",
            file=sys.stderr,
        )
        sys.exit(125)
    # The programs that the tools run get PYTHONPATH as it was before `kernhone` added to it.
    ours, _, theirs = os.environ.pop("PYTHONPATH", "").partition(os.pathsep)
    kept = [theirs] if Path(ours) == Path(__file__).parents[2] else [ours, theirs]
    if any(kept):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, kept))
    sys.exit(main(make_server()))
