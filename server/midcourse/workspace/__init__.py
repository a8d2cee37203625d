"""Files, editor buffers, processes and the sandbox."""
