from phenocast.cli import main

main()
