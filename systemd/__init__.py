"""Data only: the units that `nodelint install-units` installs."""
