#pragma once

#include <string_view>

// Words that particular protocols put in the names of calls, for heuristics that have nothing but a
// name to go by. Each is a list of alternatives, as in a regular expression.
namespace squall::protocols::vocabulary {

// Parts of a URL's path that name an endpoint, and so are nobody's data.
inline constexpr std::string_view endpoints = "graphql|mcp|oauth";
// Endpoints to which a client posts what it wants to read.
inline constexpr std::string_view lookups = "graphql";
// Parts of the keys that a queue library keeps for itself.
inline constexpr std::string_view bookkeeping_keys = "_kombu|celeryev|unacked";
// Verbs that keep a connection or a key in order, and do none of a task's work.
inline constexpr std::string_view bookkeeping_verbs = "P?EXPIRE(AT)?|EVAL(SHA)?|P?(UN)?SUBSCRIBE";

// Whether the verb puts a value in place of the one before.
constexpr bool overwrites(std::string_view verb) {
  return verb == "PUT" || verb == "SET" || verb == "SETEX" || verb == "PSETEX" || verb == "HSET" ||
         verb == "HMSET";
}

}  // namespace squall::protocols::vocabulary
