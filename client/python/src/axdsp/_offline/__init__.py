"""Runs whole recordings through embedded sessions, piece by piece."""
