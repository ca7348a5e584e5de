"""The papers' experiments, each a named configuration."""
