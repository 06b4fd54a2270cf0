"""nodelint's own settings file, inline ignores and site policies."""
