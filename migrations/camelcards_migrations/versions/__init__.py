"""One file for each migration. A package, so that import-linter checks their imports."""
