"""The `waymask-server` command. Each module here is one subcommand."""

from waymask.commands import Commands

main = Commands(__name__, extra="server", help="Collect a study and publish private flows.")
