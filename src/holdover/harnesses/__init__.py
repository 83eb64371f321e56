"""One module or package for each harness. Only these know a harness's field names, files and reply format."""
