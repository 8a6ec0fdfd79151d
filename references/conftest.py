"""Imports against other people's implementations. `make references` installs and runs them."""

from tests.conftest import cli, home, pytest_terminal_summary, write

__all__ = ["cli", "home", "pytest_terminal_summary", "write"]
