"""The bundled cluster: real Hadoop and Hive, run from their Maven jars."""
