"""Keeps what was read from a large file on disk, so that the next open only maps it into memory."""
