/* Opens a bundle file, lists its kernels, and launches `greet`: load_file greet.cubinet */
#include <cubinet/cubinet.h>
#include <stdio.h>

static cubinet_status greet(const cubinet_bundle* bundle) {
  const int number = 42;
  const void* arguments[] = {&number};
  const size_t sizes[] = {sizeof number};
  const cubinet_launch launch = {
      .struct_size = sizeof launch, .grid = {1, 1, 1}, .block = {4, 1, 1}};
  const cubinet_choice* choice = NULL;
  cubinet_kernel* kernel = NULL;

  cubinet_status status = cubinet_bundle_find_kernel(bundle, NULL, "greet", &kernel);
  if (status == CUBINET_OK) status = cubinet_kernel_load(kernel, NULL, &choice);
  if (status == CUBINET_OK) status = cubinet_kernel_launch(kernel, &launch, arguments, sizes, 1);
  if (status == CUBINET_OK) printf("launched greet from %s\n", choice->target);
  return status;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "Usage: load_file FILE.cubinet\n");
    return 2;
  }
  /* It stays open: a bundle must outlive its launches, and this program does not wait for one. */
  static cubinet_bundle* bundle;
  if (cubinet_bundle_open_file(argv[1], &bundle) == CUBINET_OK) {
    for (size_t i = 0; cubinet_bundle_kernel(bundle, i); ++i)
      printf("kernel %s\n", cubinet_kernel_name(cubinet_bundle_kernel(bundle, i)));
    if (greet(bundle) == CUBINET_OK) return 0;
  }
  fprintf(stderr, "%s\n", cubinet_last_error());
  return 1;
}
