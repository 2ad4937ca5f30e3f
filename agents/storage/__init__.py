"""Files on disk: writing them safely, locking them, and finding runs."""
