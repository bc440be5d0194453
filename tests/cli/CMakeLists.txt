# Tests that run the programs as a user would.
