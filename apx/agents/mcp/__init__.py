"""The MCP servers that a routine gets."""
