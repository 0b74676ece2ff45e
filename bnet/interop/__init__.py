"""Conversion to and from other libraries, and the cross-check. The only importer of pgmpy."""
