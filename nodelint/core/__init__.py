"""What every layer shares: text with origins, edits, settings, findings, limits."""
