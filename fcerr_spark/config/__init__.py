"""The job file: read, fill in, check. Nothing here starts a JVM."""
