// For LD_AUDIT: the dynamic linker then finds no Vulkan loader, wherever one is installed.
#define _GNU_SOURCE
#include <link.h>
#include <string.h>

unsigned la_version(unsigned version) {
  return version;
}

char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
  return strstr(name, "libvulkan") ? NULL : (char*)name;
}
