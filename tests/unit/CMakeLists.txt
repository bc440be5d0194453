# Tests of one component each, in process.
