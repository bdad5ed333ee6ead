#pragma once

#include "protocols/refusal.h"

// A refusal as each provider words it.
namespace squall::protocols {

HttpReply openai_refusal(const Refusal& refusal, const Request& request);
HttpReply anthropic_refusal(const Refusal& refusal);
HttpReply gemini_refusal(const Refusal& refusal, const Request& request);

}  // namespace squall::protocols
