from mapchat.cli import main

main()
