#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocols/protocol.h"
#include "protocols/redis/resp.h"

// What a Redis command and its reply mean.
namespace squall::protocols {

Request describe_command(const std::vector<std::string>& arguments, int database);
Reply describe_reply(const Request& request, const Resp& reply);

std::string redis_refusal(const Refusal& refusal, std::string_view verb);

// Whether the bytes start with a command that may wait for a message, or with too little to tell.
bool may_block(std::string_view bytes);

// After these, replies no longer pair off with commands.
bool ends_pairing(std::string_view verb);

// The last bulk string of a reply, which is where its payload is; null if it has none.
Resp* payload_of(Resp& reply);

std::unique_ptr<Codec> make_redis_codec(Sink& sink);
std::unique_ptr<BrokerClient> make_redis_client(BrokerClient::Link& link, const Url& url);

}  // namespace squall::protocols
