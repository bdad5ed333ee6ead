// bin/squall in what `make dist` builds. It starts the real program with the C library and the
// dynamic loader that are shipped beside it, whatever the machine's own may be.
//
// A program can name its loader only by an absolute path, so this one, which is static, does the
// kernel's part of execve: it maps both files, and jumps to the loader. An execve of the loader
// would change /proc/self/exe, AT_EXECFN and the line in `ps`, and the system call filter of a run
// would take it for a command of the agent's.
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <span>

namespace {

using Path = std::array<char, PATH_MAX>;

constexpr int cannot_start = 127;  // as from a shell
constexpr std::size_t max_segments = 32;

struct Image {
  std::uintptr_t base = 0;
  std::uintptr_t entry = 0;
  std::uintptr_t segment_table = 0;
  std::size_t segment_count = 0;
};

[[noreturn]] void fail(const char* path, const char* reason) {
  std::fprintf(stderr, "squall: cannot load %s: %s\n", path, reason);
  _exit(cannot_start);
}

// PREFIX/libexec/squall/NAME, where this program is PREFIX/bin/squall.
Path shipped_file(const char* name) {
  Path own{}, path{};
  if (readlink("/proc/self/exe", own.data(), own.size() - 1) < 0)
    fail("/proc/self/exe", "/proc must be mounted");
  for (int level = 0; level < 2; ++level)
    if (char* slash = std::strrchr(own.data(), '/')) *slash = '\0';
  if (std::snprintf(path.data(), path.size(), "%s/libexec/squall/%s", own.data(), name) >= PATH_MAX)
    fail(own.data(), std::strerror(ENAMETOOLONG));
  return path;
}

bool map_segment(int file, const Elf64_Phdr& segment, char* base) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const auto slack = segment.p_vaddr % page;
  char* start = base + segment.p_vaddr - slack;
  const auto stored = slack + segment.p_filesz;
  const int access = (segment.p_flags & PF_R ? PROT_READ : 0) |
                     (segment.p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment.p_flags & PF_X ? PROT_EXEC : 0);
  // What the file does not hold of a segment is zero.
  const bool has_zeros = segment.p_memsz > segment.p_filesz;
  if (has_zeros && mprotect(start, slack + segment.p_memsz, access) != 0) return false;
  if (segment.p_filesz == 0) return true;
  if (mmap(start, stored, access, MAP_PRIVATE | MAP_FIXED, file,
           static_cast<off_t>(segment.p_offset - slack)) == MAP_FAILED)
    return false;
  if (has_zeros) std::memset(start + stored, 0, (page - stored % page) % page);
  return true;
}

Image map_file(const char* name) {
  const auto path = shipped_file(name);
  const int file = open(path.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0)
    fail(path.data(), errno == ENOENT ? "it is missing; link to bin/squall, and do not copy it"
                                      : std::strerror(errno));
  constexpr const char* damaged = "it is damaged; install squall again";
  Elf64_Ehdr header{};
  std::array<Elf64_Phdr, max_segments> table{};
  if (read(file, &header, sizeof header) != ssize_t{sizeof header} ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_DYN ||
      header.e_phnum > table.size() ||
      pread(file, table.data(), sizeof table, static_cast<off_t>(header.e_phoff)) <= 0)
    fail(path.data(), damaged);
  const std::span segments(table.data(), header.e_phnum);

  const auto file_size = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
  std::size_t size = 0;
  for (const auto& segment : segments) {
    if (segment.p_type != PT_LOAD) continue;
    if (segment.p_offset + segment.p_filesz > file_size) fail(path.data(), damaged);
    size = std::max(size, segment.p_vaddr + segment.p_memsz);
  }
  void* space = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (space == MAP_FAILED) fail(path.data(), std::strerror(errno));

  const auto base = reinterpret_cast<std::uintptr_t>(space);
  Image image{.base = base, .entry = base + header.e_entry, .segment_count = segments.size()};
  for (const auto& segment : segments) {
    if (segment.p_type == PT_PHDR) image.segment_table = base + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && !map_segment(file, segment, static_cast<char*>(space)))
      fail(path.data(), std::strerror(errno));
  }
  close(file);
  return image;
}

[[noreturn]] void jump(std::uintptr_t entry, void* stack) {
#if defined(__aarch64__)
  __asm__ volatile("mov sp, %0; br %1" : : "r"(stack), "r"(entry) : "memory");
#else
  __asm__ volatile("mov %0, %%rsp; jmp *%1" : : "r"(stack), "r"(entry) : "memory");
#endif
  __builtin_unreachable();
}

}  // namespace

// The kernel's stack holds the count, the arguments, the environment and the auxiliary vector, in
// that order. The loader gets the same one, with the vector describing the real program.
int main(int /*count*/, char** arguments, char** environment) {
  const auto program = map_file("program");
  const auto loader = map_file("loader");
  while (*environment != nullptr) ++environment;
  for (auto* item = reinterpret_cast<Elf64_auxv_t*>(environment + 1); item->a_type != AT_NULL;
       ++item) {
    auto& value = item->a_un.a_val;
    if (item->a_type == AT_PHDR) value = program.segment_table;
    if (item->a_type == AT_PHNUM) value = program.segment_count;
    if (item->a_type == AT_ENTRY) value = program.entry;
    if (item->a_type == AT_BASE) value = loader.base;
  }
  jump(loader.entry, static_cast<void*>(arguments - 1));
}
