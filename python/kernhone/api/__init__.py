"""What `import kernhone` gives. Each function writes a command line and reads a JSON document."""
