"""A linter and fixer for the bootstrap configuration of Kubernetes nodes."""

__version__ = "0.1.0"
