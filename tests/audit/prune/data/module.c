/* Embeds the file FATBIN, for any CPU. Without other macros, it does so as nvcc does. */
#include <stdint.h>

#define JOIN_WORDS(a, b) a##b
#define JOIN(a, b) JOIN_WORDS(a, b)
#define QUOTE_WORD(word) #word
#define QUOTE(word) QUOTE_WORD(word)
#define LABEL QUOTE(NAME)
#define PATH QUOTE(FATBIN)

__asm__(".pushsection .nv_fatbin, \"a\"\n.balign 8\n" LABEL ":\n.incbin " PATH "\n.size " LABEL
        ", . - " LABEL "\n.popsection");
#ifdef EXPORTED
__asm__(".globl " LABEL "\n.type " LABEL ", %object");
#else
__attribute__((visibility("hidden")))
#endif
extern const uint64_t NAME[];

void print_fatbin(const uint64_t* fatbin);
void* __cudaRegisterFatBinary(void* wrapper);

#ifndef UNWRAPPED
__attribute__((section(".nvFatBinSegment"), aligned(8))) static struct {
  int magic;
  int version;
  const uint64_t* fatbin;
  void* unused;
} wrapper = {0x466243b1, 1, NAME, 0};
#endif

#ifdef IN_TABLE
static const uint64_t* volatile table[] = {NAME};
#endif

__attribute__((constructor)) static void JOIN(start_, NAME)(void) {
#ifndef UNWRAPPED
  __cudaRegisterFatBinary(&wrapper);
#endif
#ifdef IN_CODE
  print_fatbin(NAME);
#endif
#ifdef IN_TABLE
  print_fatbin(table[0]);
#endif
#ifdef READS_INSIDE
  static const uint64_t* volatile inside = NAME + 2;
  print_fatbin(inside - 2);
#endif
}
