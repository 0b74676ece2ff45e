"""The numba side of the engine. Importing a module here loads numba, so do it only when that pays."""
