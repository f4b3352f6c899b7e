from nextbatch.cli import main

main()
