#pragma once

#include <cstdint>

#include "base/time.h"

// The local ports of the connections that squall makes. The kernel lists a closed connection with
// no owner, and only its port tells squall's own from another program's.
namespace squall::net {

// Nothing is remembered until this is called. Processes that are forked after it share one record.
void remember_own_ports();
void note_own_port(int socket);
bool dialled_from(std::uint16_t port, Duration since);

}  // namespace squall::net
