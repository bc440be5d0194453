// A static member is specialised through a typedef that nothing names.

template <class T>
struct Limits {
  static const int most;
};
template <class T>
const int Limits<T>::most = 1;
typedef Limits<int> IntLimits;
template <>
const int IntLimits::most = 2;

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = Limits<int>::most;
#else
  *out = 0;
#endif
}
