#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "judge/retries.h"

// Some upstreams answer with an error until a result is ready. To ask again is then no retry.
namespace squall::judge {

// The routes that the controls poll, each with the status that means "not yet".
using Polls = std::set<std::pair<std::string, int>>;

void learn_polls(const TaskHistory& control, Polls& polls);

// Leaves out the attempts that were polls, unless they never ended.
std::vector<Attempts> without_polls(std::vector<Attempts> all, const TaskHistory& task,
                                    const Polls& polls);

}  // namespace squall::judge
