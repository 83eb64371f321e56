"""The `holdover` command line, with a module for each group of commands. `app` lists them all."""
