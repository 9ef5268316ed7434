"""The code that jobs run, with a module for each rule file.

The function `run_NAME(job)` belongs to the rule NAME. It loads the job's inputs, calls the library
and saves the outputs.
"""
