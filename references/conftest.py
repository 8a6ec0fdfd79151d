"""Imports against other people's implementations. `make references` installs those and runs this folder."""

from tests.conftest import cli, home, pytest_terminal_summary, write

__all__ = ["cli", "home", "pytest_terminal_summary", "write"]
