"""Tests in which daemons die, hang, move or run short."""
