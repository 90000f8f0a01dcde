"""Files in and out. Reading never writes beside a source and never uses the network."""
