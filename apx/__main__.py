from apx.cli import main

main()
