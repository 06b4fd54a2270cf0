"""Text to values with spans, and splices back."""
