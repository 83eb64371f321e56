"""One module for each part of the viewer. A page validates, calls the core and renders."""
