#pragma once

#include "protocols/codec.h"
#include "protocols/kafka/wire.h"

// A client dials the brokers that replies name, so each of those gets an address of squall's.
namespace squall::protocols::kafka {

// Whether a reply to this request must be read even when nothing is armed.
bool needs_rewriting(const Header& header);

// Each of these edits what it reads, and leaves `in.ok` false if it cannot.
// A whole reply for which needs_rewriting() holds, other than to a Fetch or a Produce.
void rewrite_reply(const Header& header, Reader& in, Edited& reply, Sink& sink);
// The tagged fields that end those two, which name the new leaders of partitions that have moved.
void rewrite_leaders(Reader& in, Edited& reply, Sink& sink);

}  // namespace squall::protocols::kafka
