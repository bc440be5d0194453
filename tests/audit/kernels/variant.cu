// The verdict shows which of two variants is chosen, since only one is a stub.
__global__ void probe(int* out) {
#ifdef TRAPS
  __trap();
#endif
  *out = 1;
}
