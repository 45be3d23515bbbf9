"""What the old MCP servers share."""

import warnings
from typing import Any

from kernhone.mcp.answers import DEFAULT_BYTES, fit
from kernhone.mcp.server import Server, as_json
from kernhone.mcp.transports import main

from . import for_json

HINT = "This was cut to fit. The server `kernhone mcp` can give the rest."


def short(document: dict[str, Any]) -> dict[str, Any]:
    return fit(for_json(document), DEFAULT_BYTES, HINT)


def short_text(document: dict[str, Any]) -> str:
    return as_json(short(document))


def serve(server: Server, path: str, port: int = 8000) -> int:
    warnings.simplefilter("ignore", RuntimeWarning)  # the results give the reasons
    return main(server, port=port, path=path)
