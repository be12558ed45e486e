from dqops.cli import main

main(prog_name="dqops")
