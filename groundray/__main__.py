from groundray.cli.main import main

main()
