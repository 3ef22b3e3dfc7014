from gauntlet._cli import main

main()
