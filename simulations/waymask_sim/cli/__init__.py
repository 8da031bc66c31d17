"""The `waymask-sim` command. Each module here is one subcommand: it parses, calls the library and prints."""

from waymask.commands import Commands

main = Commands(__name__, extra="sim", help="Run Waymask on generated or recorded people.")
