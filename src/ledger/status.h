#pragma once

#include <vector>

#include "ledger/ledger.h"

// The rules of fix or accept, as pure functions of the earlier runs, the acceptances and the date.
namespace squall::ledger {

// Takes a result whose status is the judge's: open, inconclusive or passed.
void settle(judge::ExperimentResult& result, const std::vector<Outcome>& outcomes,
            const std::vector<Acceptance>& acceptances, Date today);

Standings standings(const plan::Plan& plan, const std::vector<Outcome>& outcomes,
                    const std::vector<Acceptance>& acceptances, Date today);

}  // namespace squall::ledger
