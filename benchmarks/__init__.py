"""apx's speed, measured through the installed command. Run them with `script/bench`."""
