"""Data only: version tables, log signatures, schemas and policy packs."""
