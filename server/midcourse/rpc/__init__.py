"""The LSP edge: wire types, connections and handlers."""
