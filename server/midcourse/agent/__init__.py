"""The loop, the gate, control tools, sub-agents and the supervisor."""
