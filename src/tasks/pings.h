#pragma once

#include <string_view>

#include "plan/plan.h"
#include "protocols/http/head.h"

// Requests that only ask whether something is there. They belong to no task.
namespace squall::tasks {

// Of a request to the agent itself: a load balancer's health check, or a browser's preflight.
bool is_probe(const protocols::Head& request, const plan::Task& task);

}  // namespace squall::tasks
