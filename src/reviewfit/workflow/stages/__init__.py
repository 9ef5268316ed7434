"""One module for each rule: read the node's inputs, call the library, write its outputs."""
