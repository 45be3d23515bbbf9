"""The SDK's server, with progress and cancellation for tools that are plain, blocking functions.

The SDK runs such a function in a thread, which nothing can interrupt. So each call gets a `Watch`,
which the code that waits for a program obeys. A task beside the call reports progress from it, and
cancels it on the way out, however the call ends.
"""

import functools
import json
import time
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from .. import __version__
from ..api import process
from ..errors import KernhoneError

PROGRESS_SECONDS = 1
Function = TypeVar("Function", bound=Callable[..., Any])


class Failure(dict[str, Any]):
    """A result that is given as an error, and still in full."""


def as_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _without_titles(schema: Any) -> Any:
    """Titles repeat the names, and every word of a schema takes room in an agent's context."""
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_titles(value)
        for key, value in schema.items()
        if not (key == "title" and isinstance(value, str))
    }


class Server(MCPServer[Any]):
    def __init__(self, name: str, instructions: str | None = None) -> None:
        super().__init__(name, instructions=instructions, version=__version__, log_level="WARNING")
        self._running: set[process.Watch] = set()

    def offer(self, function: Callable[..., Any], *, read_only: bool = False) -> None:
        """Adds a tool, which is named and described as the function is. It gives a dict or text."""

        @functools.wraps(function)
        def call(**arguments: Any) -> Any:
            watch = process.current.get() or process.Watch()
            self._running.add(watch)
            try:
                result = function(**arguments)
            except (KernhoneError, OSError) as fault:
                raise ToolError(str(fault)) from None
            finally:
                self._running.discard(watch)
            if not isinstance(result, dict):
                return result
            return CallToolResult(
                content=[TextContent(type="text", text=as_json(result))],
                structured_content=dict(result),
                is_error=isinstance(result, Failure),
            )

        self.add_tool(
            call,
            description=" ".join((function.__doc__ or "").split()),
            annotations=ToolAnnotations(read_only_hint=read_only, open_world_hint=not read_only),
        )

    def runs(self, function: Function) -> Function:
        """Decorates a tool that runs the user's programs, or writes files."""
        self.offer(function)
        return function

    def reads(self, function: Function) -> Function:
        """Decorates a tool that changes nothing."""
        self.offer(function, read_only=True)
        return function

    async def list_tools(self) -> Any:
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = _without_titles(tool.input_schema) | {"additionalProperties": False}
            tool.output_schema = _without_titles(tool.output_schema)
        return tools

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> Any:
        # The SDK would drop a misspelt argument, and the agent would believe that it had counted.
        for tool in await self.list_tools():
            known = tool.input_schema.get("properties", {})
            if tool.name == name and (unknown := sorted(arguments.keys() - known.keys())):
                raise ToolError(f"{name} has no argument {unknown[0]}, only: {', '.join(known)}")
        watch = process.Watch()
        token = process.current.set(watch)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(functools.partial(_follow, watch, name, context))
                try:
                    return await super().call_tool(name, arguments, context)
                except Exception as fault:  # raised inside, it would be wrapped in a group
                    failure = fault
                finally:
                    tasks.cancel_scope.cancel()
            raise failure
        finally:
            watch.cancelled.set()
            process.current.reset(token)

    def end_calls(self) -> None:
        """Ends the programs of all calls, and waits for that. It needs no event loop."""
        deadline = time.monotonic() + 2 * process.GRACE_SECONDS
        while self._running and time.monotonic() < deadline:
            for watch in list(self._running):
                watch.cancelled.set()
            time.sleep(0.02)


async def _follow(watch: process.Watch, name: str, context: Context[Any, Any] | None) -> None:
    """Nobody knows how long a program will take, so progress is in seconds, with no total."""
    started = time.monotonic()
    try:
        while True:
            await anyio.sleep(PROGRESS_SECONDS)
            seconds = time.monotonic() - started
            said = f": {watch.last_line}" if watch.last_line else ""
            if context:
                await context.report_progress(seconds, None, f"{name}, {seconds:.0f} s{said}")
    finally:
        watch.cancelled.set()
