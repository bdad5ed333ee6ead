#pragma once

#include <cstdint>

#include "base/time.h"

// Records the local ports of squall's own outgoing connections. The kernel lists a closed
// connection without its owner, so only the port shows that it was squall's.
namespace squall::net {

// Nothing is remembered until this is called. Processes that are forked after it share one record.
void remember_own_ports();
void note_own_port(int socket);
bool dialled_from(std::uint16_t port, Duration since);

}  // namespace squall::net
