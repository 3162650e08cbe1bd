"""Ways into a memory for agents: MCP, coding agents' hooks, and frameworks."""
