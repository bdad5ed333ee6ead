#pragma once

#include "protocols/call.h"

// Each API by name, which only tests need.
namespace squall::protocols {

extern const Api chat_api, responses_api, messages_api, gemini_api, mcp_api;
extern const Api converse_api, invoke_api, interactions_api;

}  // namespace squall::protocols
