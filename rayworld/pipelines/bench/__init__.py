"""What `rayworld bench` times. Each module is imported only by the process that times its features."""
