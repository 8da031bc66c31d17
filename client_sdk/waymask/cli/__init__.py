"""The `waymask` command. Each module here is one subcommand: it parses, calls the library and prints."""

from waymask.commands import Commands

main = Commands(__name__, extra="learn", help="Learn your places, hide some, and mask your days.")
