"""Run the command line as `python -m orgagent`."""

from orgagent.cli.main import main

main()
