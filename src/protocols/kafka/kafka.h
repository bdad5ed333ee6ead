#pragma once

#include <memory>

#include "base/url.h"
#include "protocols/broker_client.h"
#include "protocols/codec.h"

namespace squall::protocols::kafka {

std::unique_ptr<Codec> make_codec(Sink& sink);
std::unique_ptr<BrokerClient> make_client(BrokerClient::Link& link, const Url& url);

}  // namespace squall::protocols::kafka
