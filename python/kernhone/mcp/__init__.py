"""`kernhone mcp`: the commands as tools of the Model Context Protocol. See docs/agents.md."""
