// Uses the runtime, and has no kernel.
int allocate(void** memory) { return cudaMalloc(memory, 64); }
