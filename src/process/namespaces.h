#pragma once

#include <array>
#include <functional>
#include <optional>

#include "base/fd.h"

namespace squall::process {

// A namespace of the kernel. It lasts while this, or a process in it, does.
struct Namespace {
  Fd user;  // the one that owns it; closed where squall is privileged, and needed none
  Fd own;
  Fd opened_inside;

  // As Spec::namespaces takes them.
  std::array<int, 2> to_join() const { return {user.get(), own.get()}; }
  // Moves this process in. It must have no other thread. False if it cannot.
  bool join() const;
};

enum class NamespaceKind { mounts, network };

// `set_up` runs in there, in a fork of a program that may have threads, so it must allocate
// nothing. It returns a descriptor, or -1 if it fails. Unset then, or where the kernel does not
// allow it.
std::optional<Namespace> make_namespace(NamespaceKind kind, const std::function<int()>& set_up);

// A network with nothing but loopback.
std::optional<Namespace> make_network();

}  // namespace squall::process
