from waymask_server.cli import main

main(prog_name="waymask-server")
