from orgagent.cli.main import main

main()
