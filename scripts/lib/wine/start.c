/* What a Rust program needs of Microsoft's start-up code, which only Visual Studio may supply. */
#include <windows.h>

#define IN_SECTION(name) __attribute__((section(name), used))
typedef void (*Hook)(void);

/* The linker sorts sections by name, so each pair brackets what the program puts between them. */
IN_SECTION(".CRT$XCA") const Hook constructors_start = NULL;
IN_SECTION(".CRT$XCZ") const Hook constructors_end = NULL;
IN_SECTION(".CRT$XLA") const Hook thread_hooks_start = NULL;
IN_SECTION(".CRT$XLZ") const Hook thread_hooks_end = NULL;
IN_SECTION(".tls") char thread_locals_start = 0;
IN_SECTION(".tls$ZZZ") char thread_locals_end = 0;

ULONG _tls_index;
const IMAGE_TLS_DIRECTORY _tls_used = {
    .StartAddressOfRawData = (ULONG_PTR)&thread_locals_start,
    .EndAddressOfRawData = (ULONG_PTR)&thread_locals_end,
    .AddressOfIndex = (ULONG_PTR)&_tls_index,
    .AddressOfCallBacks = (ULONG_PTR)(&thread_hooks_start + 1),
};

/* Code that uses floats or panics names these, and never reads them. */
int _fltused;
const void *type_info_methods[2];

/* Under another name, as GCC adds start-up calls of its own to anything called `main`. */
int program_main(int count, char **arguments) __asm__("main");

void mainCRTStartup(void) {
  for (const volatile Hook *hook = &constructors_start; hook < &constructors_end; hook++) {
    if (*hook) (*hook)();
  }
  /* Rust asks Windows for the arguments. */
  ExitProcess(program_main(0, NULL));
}
