/* A libcuda.so.1 that fails in the way that FAULT names. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTNEXTLINE(misc-use-internal-linkage, readability-non-const-parameter): as in cuda.h */
int cuDriverGetVersion(int* version) {
  const char* fault = getenv("FAULT");
  (void)version;
  puts("noise");
  fflush(stdout);
  if (strcmp(fault, "crash") == 0) raise(SIGSEGV);
  if (strcmp(fault, "exit") == 0) _exit(0);
  for (;;) pause();
}
