"""The `waymask-sdc` command. Each module here is one subcommand: it parses, calls the library and prints."""

from waymask.commands import Commands

main = Commands(__name__, extra="sdc", help="Disclosure control. Not differentially private.")
