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
      .credential = !request.credential.empty()};
  if (head != nullptr) call.url.path = protocols::path_of(*head);
  call.protocol = head == nullptr ? protocols::protocol_of_scheme(upstream.scheme)
                                  : &protocols::protocol_of_request(*head, request);
  if (head == nullptr || call.protocol->holds_queues) {
    if (!request.queue) return call;
    using Kind = protocols::QueueCommand::Kind;
    const auto kind = request.queue->kind;
    call.pushes = kind == Kind::push;
    call.gives_up = kind == Kind::reject || kind == Kind::failed ||
                    (call.pushes && infer::is_failure_queue(call.path));
    const bool early = std::ranges::any_of(
        request.queue->messages, [](const auto& message) { return message.carrier->acks_early; });
    call.settles = (kind == Kind::ack && !early) || kind == Kind::succeeded || call.gives_up;
    return call;
  }
  call.service = request.service;
  // A URL's own scheme, such as ws, outranks the looks of a request.
  if (upstream.schemes.plain != call.protocol->schemes.plain)
    call.protocol = protocols::protocol_of_scheme(upstream.scheme);
  if (call.protocol->serves_tools) return call;
  call.verb = upper(head->method);
  call.path = call.url.path;
  return call;
}

bool is_housekeeping(const ObservedCall& call) {
  static const Regex bookkeeping("^(" + std::string(protocols::vocabulary::bookkeeping_verbs) +
                                 ")$");
  return infer::is_housekeeping(call.path) || bookkeeping.found_in(call.verb);
}

}  // namespace squall::init
