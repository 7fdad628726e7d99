"""One file system over two stores: a directory, or HDFS."""
