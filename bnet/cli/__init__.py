"""The ``bnet`` command. Each module in `commands` adds its commands to `app.app`."""
