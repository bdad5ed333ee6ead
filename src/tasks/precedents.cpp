#include "tasks/precedents.h"

#include <algorithm>

#include "base/text.h"
#include "base/url.h"
#include "protocols/http/credential.h"
#include "protocols/http/imitation.h"

namespace squall::tasks {

namespace {

// A shorter one may be in a reply by chance.
constexpr std::size_t shortest_quoted_token = 6;

}  // namespace

bool wants_spoiled_control(const plan::Experiment& experiment, const AgentProfile& profile) {
  for (const auto& fault : experiment.faults)
    for (const auto& exchange : profile.exchanges)
      if (exchange.sent_token && faults::needs_token_refusal(fault) &&
          glob_matches(fault.target.dependency, exchange.dependency))
        return true;
  return false;
}

void Precedents::began(const plan::Dependency& dependency, OpenCall& call,
                       const history::CallStart& start) {
  const auto& request = call.request;
  const auto& task = *call.task;
  // With no fault this is a control of `squall explore`, which lends it to every case.
  const bool needed =
      all_faults().empty() || std::ranges::any_of(all_faults(), faults::needs_earlier_replies);
  if (!needed || task.live || (task.is_unattributed() && !setup_.owns_agent) || request.grant)
    return;
  call.exchange = faults::Exchange{
      .task = task.id,
      .dependency = dependency.name,
      .name = start.name.text(),
      .exact = start.exact,
      .normalized_digest = start.normalized_digest,
      .path = request.path,
      // A recording would answer a spoiled token as any other, or keep its refusal.
      .sent_token = !request.tokens.empty() && !dependency.replay};
  if (!dependency.protocol->model_api)
    call.exchange->request_body = request.body.substr(0, limits::remembered_reply_bytes);
  if (spoiling_ && call.exchange->sent_token) spoil(dependency, call);
}

// A call that the upstream does not check shows nothing, so the next kind of call is tried.
void Precedents::spoil(const plan::Dependency& dependency, OpenCall& call) {
  const bool targeted = std::ranges::any_of(all_faults(), [&](const plan::Fault& fault) {
    return faults::needs_token_refusal(fault) && fault.target.matches(call.name);
  });
  if (!targeted || !call.exchange || setup_.profile.token_refusals.contains(dependency.name) ||
      spoiled_.size() >= limits::spoiled_calls || !spoiled_.insert(call.exchange->name).second)
    return;
  call.action.spoils_tokens = true;
  // Most of a spoiled token is the real one.
  for (const auto& token : call.request.tokens) {
    setup_.redactor.learn(protocols::spoiled(token));
    setup_.redactor.learn(percent_decode(protocols::spoiled(token)));
  }
}

// Calls that share a name, as one endpoint's operations do, are told apart by how they begin.
const faults::Exchange* Precedents::most_like(const faults::Exchange& call) const {
  const faults::Exchange* best = nullptr;
  std::ptrdiff_t longest = -1;
  for (const auto& usual : setup_.profile.exchanges) {
    if (usual.name != call.name) continue;
    if (usual.normalized_digest == call.normalized_digest) return &usual;
    const auto shared = std::ranges::mismatch(usual.request_body, call.request_body).in1 -
                        usual.request_body.begin();
    if (shared > longest) best = &usual;
    longest = std::max(longest, shared);
  }
  return best;
}

faults::Precedent Precedents::of(const OpenCall& call) const {
  if (!call.exchange) return {.task = call.task->id};
  const auto& profile = setup_.profile;
  faults::Precedent precedent{.task = call.task->id, .usual = most_like(*call.exchange)};
  const auto& reads = call.task->fault_state.reads;
  const auto* usual = precedent.usual;
  if (const auto own = reads.find(call.exact); own != reads.end())
    precedent.earlier = &own->second;
  else if (usual != nullptr && usual->exact == call.exact && usual->reply)
    precedent.earlier = usual;
  if (const auto refusal = profile.token_refusals.find(call.name.dependency);
      refusal != profile.token_refusals.end())
    precedent.refusal = &refusal->second;
  return precedent;
}

void Precedents::learn_refusal(const OpenCall& call, const protocols::Reply& reply) {
  const auto* usual = of(call).usual;
  if (!reply.whole ||
      !protocols::refuses_token(reply, usual != nullptr && usual->reply ? &*usual->reply : nullptr))
    return;
  auto refusal = *reply.whole;
  // An upstream may quote the token that it refuses.
  for (const auto& token : call.request.tokens)
    for (auto* text : {&refusal.fields, &refusal.body})
      if (token.size() >= shortest_quoted_token)
        *text = replace_all(*text, protocols::spoiled(token), "***");
  setup_.profile.token_refusals.emplace(call.name.dependency, std::move(refusal));
}

void Precedents::answered(OpenCall& call, const protocols::Reply& reply) {
  if (call.action.spoils_tokens) learn_refusal(call, reply);
  if (!call.exchange || spoiling_) return;
  auto exchange = *call.exchange;
  if (reply.whole && !protocols::is_model(call.request.api)) {
    exchange.reply = reply.whole;
    exchange.payload = reply.body;
    exchange.ids = reply.ids;
  }
  const bool succeeded = !reply.failed && reply.result != protocols::Reply::Result::refused;
  if (call.task->group == history::Group::control) {
    auto& known = setup_.profile.exchanges;
    if (succeeded && known.size() < limits::remembered_calls &&
        std::ranges::count(known, exchange.normalized_digest,
                           &faults::Exchange::normalized_digest) == 0)
      known.push_back(std::move(exchange));
    return;
  }
  const auto* earlier = of(call).earlier;
  // That something is missing is news that goes stale, as any other does.
  if (!exchange.reply || (!succeeded && reply.status != 404)) return;
  if (earlier != nullptr && call.action.earlier_reply &&
      (earlier->payload != reply.body ||
       call.action.earlier_reply->status != exchange.reply->status))
    call.stale_payload = earlier->payload;
  auto& reads = call.task->fault_state.reads;
  const bool targeted = std::ranges::any_of(all_faults(), [&](const plan::Fault& fault) {
    return fault.kind() == plan::FaultKind::stale_read && fault.target.matches(call.name);
  });
  if (targeted && !call.stale_payload && reads.size() < limits::remembered_calls)
    reads.emplace(call.exact, std::move(exchange));
}

}  // namespace squall::tasks
