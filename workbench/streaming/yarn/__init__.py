"""Hadoop Streaming on YARN: the Java client submits a job, and the REST services tell how it goes."""
