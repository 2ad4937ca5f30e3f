"""The table in the browser: `gnak play` and `gnak replay`."""
