"""The rules: a package per subject, a function per rule."""
