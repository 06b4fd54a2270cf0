"""Plans fixes, proves them on an overlay, writes them and takes them back."""
