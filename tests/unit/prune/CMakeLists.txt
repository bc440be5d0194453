cubinet_add_test(prune_test unit SOURCES prune_test.cpp LIBRARIES cubinet_prune)
