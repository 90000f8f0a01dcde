"""The typed Query, and the engine that runs it on a Snapshot."""
