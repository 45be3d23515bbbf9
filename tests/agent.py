"""The official MCP client, for tests that are not asynchronous; and mocks of the vendors' tools."""

import contextlib
import functools
import json
import os
import sys

import programs


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def start(self, tool, progress=None, /, **arguments):
        """Gives a future, which can be cancelled."""
        call = functools.partial(self.client.call_tool, tool, arguments, progress_callback=progress)
        return self.portal.start_task_soon(call)

    def __call__(self, tool, /, fails=False, **arguments):
        """Gives the tool's object, or else its text."""
        result = self.start(tool, **arguments).result(300)
        [text] = [block.text for block in result.content]
        assert result.is_error == fails, text
        if result.structured_content in (None, {"result": text}):
            return text
        assert json.loads(text) == result.structured_content
        assert len(text.encode()) <= arguments.get("max_bytes", 8000)
        return result.structured_content

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}


@contextlib.contextmanager
def connect(server, mode="auto", **environment):
    """`server` is a command, or a transport."""
    from anyio.from_thread import start_blocking_portal

    from mcp import Client, StdioServerParameters, stdio_client

    if isinstance(server, list):
        program, *words = map(str, server)
        started = StdioServerParameters(command=program, args=words, env=os.environ | environment)
        server = stdio_client(started, errlog=sys.__stderr__)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, mode=mode)) as client,
    ):
        yield Agent(portal, client)


ROCMINFO = """\
ROCk module is loaded
==========
HSA Agents
==========
*******
Agent 1
*******
  Name:                    Some CPU
  Uuid:                    CPU-XX
  Marketing Name:          Some CPU
  Device Type:             CPU
  Compute Unit:            96
*******
Agent 2
*******
  Name:                    gfx942
  Uuid:                    GPU-1234
  Marketing Name:
  Vendor Name:             AMD
  Profile:                 BASE_PROFILE
  Device Type:             GPU
  Max Clock Freq. (MHz):   2100
  Compute Unit:            304
  Wavefront Size:          64(0x40)
  ISA Info:
    ISA 1
      Name:                    amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-
*** Done ***
"""

AMD_SMI = """\
import json, sys
known = {
    "list": [], "firmware": [], "process": [], "bad-pages": [],
    "static": ["asic", "bus", "vram", "limit", "board", "driver", "vbios"],
    "metric": ["usage", "power", "clock", "temperature", "mem-usage", "ecc"],
}
command, *flags, last = sys.argv[1:]
assert last == "--json" and all(flag[2:] in known[command] for flag in flags)
parts = [flag[2:] for flag in flags] or [command]
gpus = [{"gpu": at} | dict.fromkeys(parts, {"value": 10 + at, "lacking": "N/A"}) for at in (0, 1)]
print("WARNING: a made-up warning")
print(json.dumps({"gpu_data": gpus} if command == "metric" else gpus, indent=4))
"""


def mock_rocm(folder):
    """Gives the variables under which the mocks of rocminfo and amd-smi are found."""
    programs.save(folder, {"bin/rocminfo": f"#!/bin/sh\ncat <<E\n{ROCMINFO}E\n"})
    programs.save(folder, {"bin/amd-smi": f"#!{sys.executable}\n{AMD_SMI}"})
    for tool in (folder / "bin").iterdir():
        tool.chmod(0o755)
    return {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
