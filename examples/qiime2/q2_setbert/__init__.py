"""A QIIME 2 plugin that calls the program setbert, which must be on the PATH."""
