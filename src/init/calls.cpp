#include "init/calls.h"

#include <algorithm>

#include "base/text.h"
#include "infer/purpose.h"
#include "protocols/detect.h"
#include "protocols/http/call.h"
#include "protocols/vocabulary.h"

namespace squall::init {

ObservedCall call_of(const Url& upstream, const protocols::Request& request,
                     const protocols::Head* head) {
  ObservedCall call{
      .url = {.scheme = upstream.scheme, .address = upstream.address, .schemes = upstream.schemes},
      .verb = request.verb,
      .path = request.path,
      .write = request.write && !request.housekeeping,
      .credential = !request.credential.empty()};
  if (head == nullptr) {
    call.protocol = protocols::protocol_of_scheme(upstream.scheme);
    if (!request.queue) return call;
    using Kind = protocols::QueueCommand::Kind;
    const auto kind = request.queue->kind;
    call.write = call.pushes = kind == Kind::push;
    call.gives_up = kind == Kind::reject || kind == Kind::failed ||
                    (call.pushes && infer::is_failure_queue(call.path));
    const bool early = std::ranges::any_of(
        request.queue->messages, [](const auto& message) { return message.carrier->acks_early; });
    call.settles = (kind == Kind::ack && !early) || kind == Kind::succeeded || call.gives_up;
    return call;
  }
  call.url.path = protocols::path_of(*head);
  call.protocol = &protocols::protocol_of_request(*head, request);
  if (call.protocol->serves_tools) return call;
  call.verb = upper(head->method);
  call.path = call.url.path;
  call.write = call.protocol == &protocols::http_protocol && !protocols::is_safe_method(call.verb);
  if (!call.write) return call;
  // A query may be posted, and still only read.
  protocols::Request plain{
      .verb = call.verb, .body = request.body, .write = true, .host = upstream.address.host};
  protocols::describe_plain_request(*head, plain);
  call.write = plain.write;
  if (plain.mutation) call.verb = plan::mutation_verb;
  return call;
}

bool is_housekeeping(const ObservedCall& call) {
  static const Regex bookkeeping("^(" + std::string(protocols::vocabulary::bookkeeping_verbs) +
                                 ")$");
  return infer::is_housekeeping(call.path) || bookkeeping.found_in(call.verb);
}

bool notes_status(const ObservedCall& call, const std::vector<ObservedCall>& all) {
  const auto sets_it = [&](const ObservedCall& other) {
    return other.in_task && other.path == call.path && other.url.address == call.url.address &&
           protocols::vocabulary::overwrites(other.verb);
  };
  if (!sets_it(call)) return call.protocol == &protocols::http_protocol && infer::is_log(call.path);
  return std::ranges::count_if(all, sets_it) > 1 ||
         (call.protocol->queue_types && infer::is_status_key(call.path));
}

bool is_named_like_a_read(const ObservedCall& call) {
  return call.protocol->over_http && call.verb != plan::mutation_verb &&
         infer::is_lookup(call.path);
}

}  // namespace squall::init
