#include <fmt/core.h>
#include <gtest/gtest.h>

#include "loader/load.h"

// Acceptances in users' repositories hold fingerprints, so none of these may ever change. Between
// them they have every fault kind and every key, at its default and away from it.
namespace squall::loader {
namespace {

using Pins = std::vector<std::pair<std::string, std::string>>;

void expect_pinned(std::string_view before, const Pins& pins, std::string_view after) {
  for (const auto& [fingerprint, keys] : pins) {
    const auto text =
        fmt::format("experiments: [{{name: e, question: q, {}{}{}}}]", before, keys, after);
    const auto plan = parse(text, "f.yaml", Use::record,
                            [](const std::string& /*name*/) { return std::nullopt; });
    EXPECT_EQ(plan.experiments.at(0).fingerprint, fingerprint) << keys;
  }
}

TEST(PinnedFingerprints, OfFaults) {
  const Pins pins{
      {"6df93ef44ecb8562", "kind: outage, target: a"},
      {"d518090eae471bbb", "kind: Outage, target: a GET *, mode: Reset, status: 503, after: 0"},
      {"35095e38f5b1da6d",
       "kind: outage, target: a post /x, mode: Error, status: 0500, after: 02, count: 03"},
      {"8f43577795d04594", "kind: outage, target: a, mode: lost-reply, for: 1.5s"},
      {"76946ec243ef0fc6", "kind: latency, target: a, delay: 2 s"},
      {"27e6acb7c85c5468", "kind: latency, target: a, delay: 0, jitter: 1m, at: Each-Event"},
      {"9c06be0e5867a541", "kind: latency, target: a, delay: 1s, jitter: 0s, at: first-byte"},
      {"b69b2de3ab2b173f", "kind: corrupt, target: Task"},
      {"2db9462aef1b6140", "kind: corrupt, target: task, mutations: NUL"},
      {"db383debc198b1d4",
       "kind: corrupt, target: a, mutations: [nul, Bom], field: /A, version_field: /V"},
      {"9f43aaa55c8fd0d7", "kind: credential, target: a, mode: Expire"},
      {"68edb9764c51909a", "kind: credential, target: a, mode: Scope"},
      {"fb7d19253e7ac209", "kind: rate-limit, target: a, mode: Rate, retry_after: 1000ms"},
      {"d64b6bca4750f60e", "kind: rate-limit, target: a, retry_after: 0"},
      {"b46ed370be9b3195", "kind: rate-limit, target: a, mode: Quota"},
      {"73bcf5139bdcb274", "kind: stream, target: a, mode: Cut"},
      {"5bfcc0d35ea11d99", "kind: stream, target: a, mode: Stall, after_events: 00"},
      {"d37d8393afbc90af", "kind: model, target: a, mode: Empty"},
      {"e271a9878c2758ce", "kind: model, target: a, mode: length"},
      {"5640452b5161b705", "kind: duplicate, target: task"},
      {"f40fc3c7d5ec240f", "kind: restart, target: a POST, count: 1"},
      {"587aed910024ea31", "kind: network, target: a, bandwidth: 10KB/s, slice: 1 KiB"},
      {"060c388f95e32f7c", "kind: network, target: a, limit_bytes: 0, slow_close: 2s"},
      {"a5ea5f7269ff195a",
       "kind: '${K}', target: a get, mode: Reset, after: 0, count: 01, for: 1s"},
      {"1ffea5e2f0f6551b",
       "kind: '${K}', target: a, delay: 2s, status: 503, mutations: [nul, Bom]"},
      {"a7d1da2d55d120f4", "kind: outage, target: '${T} get', mode: '${M}', count: '$${N}'"},
      {"7ac5fd652eb91eff", "kind: unheard-of, target: a, mode: X, other: {Y: [1, Z]}"},
  };
  expect_pinned("fault: {", pins, "}");
}

TEST(PinnedFingerprints, OfSeveralFaults) {
  const Pins pins{
      {"281c18154c1f1f16", "{kind: restart, target: a}, {kind: outage, target: b}"},
      {"226f3444c7fce458", "{kind: outage, target: b}, {kind: restart, target: a}"},
  };
  expect_pinned("faults: [", pins, "]");
}

TEST(PinnedFingerprints, OfTasks) {
  const Pins pins{
      {"545f90e4bde296b3",
       "deadline: 1m, settle: 0.5s, max_attempts: 010, fallback: [], payload: ''"},
      {"3df9da3996ceec60", "deadline: 5s, objective: 2s, settle: 0, max_attempts: 03"},
      {"3f95965d5ebce0ba", "http: {url: 'http://H/${SQUALL_TASK}', method: Post}"},
      {"5d5eed71eee1d66b", "http: {url: u, method: Put, headers: {X-A: B, Mode: '', call: a get}}"},
      {"9c84c198537aeb44", "http: {url: u, listen: 9000, tls: {cert: C, key: K}}"},
      {"a4fa43c48b382fde",
       "queue: {dependency: Q, name: N, type: List, field: data, isolated: False}"},
      {"caa674253040134b",
       "queue: {dependency: q, name: n, type: Stream, field: Data, isolated: True}"},
      {"e571d437f5591f0d", "queue: {dependency: q, name: n, dead_letter: D}, enqueue: [Send, it]"},
      {"d4cee8f69a2760c7", "payload: ' Text {{task}}'"},
      {"bf4de3b9c875fc47", "payload: {b: ['${SQUALL_TASK}', 1], a: {mode: X, c: '1'}}"},
      {"fd9154a9f32139bb", "effects: []"},
      {"7a43d89a83a4dd93", "effects: a post /x"},
      {"78f95d4dff15e22f", "effects: [b put, {call: a post, min: 1, max: 01}, b PUT]"},
      {"e93ca6c980ddaf4e", "effects: {call: a post, min: 0, max: 2}"},
      {"18312b5bd9f03258", "fallback: [b get, a *]"},
      {"ac228e0319ec0fb8", "fallback: a get"},
      {"3fb78a40f0ec3916", "success: {output: Done, call: [b post, a post], body: Ok}"},
      {"45df44b1a1276d10", "failure: {call: a post}, warning: {output: W, call: []}"},
      {"a2311e9a89e78020", "reset: Clean up, verify: [Check, It]"},
      {"9c0f2a09b6bb0ccc", "key: {header: X-Id, json: /Id}"},
  };
  expect_pinned("fault: {kind: restart, target: a}, task: {", pins, "}");
}

TEST(PinnedFingerprints, OfExperiments) {
  const Pins pins{
      {"545f90e4bde296b3", "trials: 01, expect: [Degraded, recovered]"},
      {"fcad90c5486efdd1", "trials: 2, expect: Hung"},
      {"0baad2b06d6ca539", "expect: [lost, hung, lost]"},
      {"6fe0f579e098f1ed", "load: {rate: 30/min, duration: 20 s}"},
      {"b7c79d78877ee105", "load: {rate: '${R}/s', duration: 0}"},
      {"545f90e4bde296b3", "blast_radius: {max_tasks: 1, duration: 1s}"},
  };
  expect_pinned("fault: {kind: restart, target: a}, ", pins, "");
}

}  // namespace
}  // namespace squall::loader
