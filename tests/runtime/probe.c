/* A C99 program on the shared library: launches `count` from a bundle file and says how it went. */
#include <cubinet/cubinet.h>
#include <stdio.h>

int main(int argc, char** argv) {
  const cubinet_launch launch = {
      .struct_size = sizeof launch, .grid = {1, 1, 1}, .block = {32, 1, 1}};
  cubinet_bundle* bundle = NULL;
  cubinet_kernel* kernel = NULL;
  cubinet_status status = cubinet_bundle_open_file(argc > 1 ? argv[1] : "", &bundle);
  if (status == CUBINET_OK) status = cubinet_bundle_find_kernel(bundle, NULL, "count", &kernel);
  if (status == CUBINET_OK) status = cubinet_kernel_launch(kernel, &launch, NULL, NULL, 0);
  printf("%s\n%s\n", cubinet_status_name(status), cubinet_last_error());
  cubinet_bundle_close(bundle);
  return 0;
}
