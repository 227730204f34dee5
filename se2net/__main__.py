from se2net.cli import main

main()
