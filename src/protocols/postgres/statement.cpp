#include "protocols/postgres/statement.h"

#include <pg_query.h>

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <set>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/json.h"
#include "protocols/postgres/functions.h"

// libpg_query gives the server's own parse tree as JSON, in which a node is an object whose one
// member is named after its type.
namespace squall::protocols::postgres {
namespace {

using Kind = Statement::Kind;
using Nodes = std::vector<const bj::value*>;

constexpr std::string_view leading_comments = R"((?is)^(?:\s|\(|--[^\n]*|/\*.*?\*/)*)";

bool has_few_tokens(const std::string& query) {
  if (query.size() <= limits::sql_tokens) return true;
  const auto scanned = pg_query_scan(query.c_str());
  std::size_t tokens = 0;
  if (scanned.error == nullptr)
    for (protozero::pbf_reader fields(scanned.pbuf.data, scanned.pbuf.len); fields.next(); ++tokens)
      fields.skip();
  pg_query_free_scan_result(scanned);
  return tokens > 0 && tokens <= limits::sql_tokens;
}

// The library writes its tree recursively, with no check on the stack, so long input is kept out.
bj::value tree_of(const std::string& query) {
  if (!has_few_tokens(query)) return nullptr;
  const auto result = pg_query_parse(query.c_str());
  bj::parse_options options;
  options.max_depth = limits::sql_depth;
  options.allow_invalid_utf8 = true;
  bj::error_code ignored;
  auto tree =
      result.error == nullptr ? bj::parse(result.parse_tree, ignored, {}, options) : nullptr;
  pg_query_free_parse_result(result);
  return tree;
}

// Calls `visit` with the name and value of every member, at any depth.
template <class Visit>
void walk_tree(const bj::value& tree, const Visit& visit) {
  if (const auto* items = tree.if_array())
    for (const auto& item : *items) walk_tree(item, visit);
  if (const auto* members = tree.if_object())
    for (const auto& member : *members) {
      visit(std::string_view(member.key()), member.value());
      walk_tree(member.value(), visit);
    }
}

Nodes nodes_in(const bj::value& tree, std::string_view type) {
  Nodes found;
  walk_tree(tree, [&](std::string_view name, const bj::value& node) {
    if (name == type) found.push_back(&node);
  });
  return found;
}

// The last part of a dotted name.
std::string last_name(const bj::value& node, std::string_view list) {
  const auto& parts = items_at(node, list);
  return parts.empty() ? "" : text_at(parts.back(), "/String/sval");
}

std::set<std::string> names_in(const bj::array& list, std::string_view pointer) {
  std::set<std::string> names;
  for (const auto& item : list) names.insert(text_at(item, pointer));
  return names;
}

std::string first_word(std::string_view text) {
  static const Regex word(std::string(leading_comments) + "([a-z]{1,12})");
  return upper(word.last_capture(word.first_match(text).value_or("")).value_or(""));
}

bool reads_clock(const bj::value& tree) {
  const auto is_clock = [](const bj::value* call) {
    const auto name = last_name(*call, "/funcname");
    return name == "now" || name == "clock_timestamp" || name == "statement_timestamp";
  };
  const auto is_time = [](const bj::value* word) {
    return contains(text_at(*word, "/op"), "TIME");
  };
  return std::ranges::any_of(nodes_in(tree, "FuncCall"), is_clock) ||
         std::ranges::any_of(nodes_in(tree, "SQLValueFunction"), is_time);
}

// Whether a SET list builds on the old value of a column that it sets, as `n = n + 1` does.
bool accumulates(const bj::value& owner) {
  const auto columns = names_in(items_at(owner, "/targetList"), "/ResTarget/name");
  const auto is_old_value = [&](const bj::value* column) {
    return columns.contains(last_name(*column, "/fields")) &&
           text_at(*column, "/fields/0/String/sval") != "excluded";
  };
  static const Regex arithmetic(R"(^([-+*/%^]|\|\|)$)");
  bool found = false;
  walk_tree(at(owner, "/targetList"), [&](std::string_view type, const bj::value& node) {
    if ((type == "A_Expr" && arithmetic.found_in(last_name(node, "/name"))) ||
        (type == "FuncCall" && last_name(node, "/funcname") != "jsonb_set") ||
        (type == "BoolExpr" && text_at(node, "/boolop") == "NOT_EXPR"))
      found = found || std::ranges::any_of(nodes_in(node, "ColumnRef"), is_old_value);
  });
  return found;
}

// Whether the same INSERT again meets its own row. It does not if the server makes up the key.
bool conflicts_with_itself(const bj::value& insert) {
  static const Regex generator("^(nextval|random|gen_random_uuid|uuid_generate_.*)$");
  const auto given = names_in(items_at(insert, "/cols"), "/ResTarget/name");
  const auto key =
      names_in(items_at(insert, "/onConflictClause/infer/indexElems"), "/IndexElem/name");
  const auto& row = items_at(insert, "/selectStmt/SelectStmt/valuesLists/0/List/items");
  const auto generates = [](const bj::value* call) {
    return generator.found_in(last_name(*call, "/funcname"));
  };
  for (std::size_t i = 0; i < row.size(); ++i)
    if ((given.empty() || key.empty() ||
         key.contains(text_at(insert, "/cols/" + std::to_string(i) + "/ResTarget/name"))) &&
        (!at(row[i], "/SetToDefault").is_null() ||
         std::ranges::any_of(nodes_in(row[i], "FuncCall"), generates)))
      return false;
  return given.empty() || std::ranges::includes(given, key);
}

struct Change {
  std::string_view type;
  const bj::value* node;
};

// The outermost comes first.
std::vector<Change> changes_in(const bj::value& tree) {
  std::vector<Change> changes;
  walk_tree(tree, [&](std::string_view type, const bj::value& node) {
    if (type == "InsertStmt" || type == "UpdateStmt" || type == "DeleteStmt" || type == "MergeStmt")
      changes.push_back({type, &node});
  });
  return changes;
}

// Whether a SELECT gives one row for each that its WITH clause changes.
bool returns_changed_rows(const bj::value& select, const Change& change) {
  const auto source = text_at(select, "/fromClause/0/RangeVar/relname");
  return items_at(select, "/fromClause").size() == 1 && at(select, "/whereClause").is_null() &&
         nodes_in(at(select, "/targetList"), "FuncCall").empty() &&
         std::ranges::any_of(items_at(select, "/withClause/ctes"), [&](const bj::value& part) {
           const auto inside = changes_in(part);
           return text_at(part, "/CommonTableExpr/ctename") == source && !inside.empty() &&
                  inside.front().node == change.node;
         });
}

void describe_changes(const bj::value& tree, const std::vector<Change>& changes,
                      Statement& statement) {
  const auto& [type, node] = changes.front();
  statement.kind = Kind::write;
  statement.verb = upper(type.substr(0, type.size() - 4));
  statement.name = text_at(*node, "/relation/relname");
  for (std::size_t i = 1; i < changes.size(); ++i)
    statement.other_writes.push_back(text_at(*changes[i].node, "/relation/relname"));
  statement.counts_rows = &tree.get_object().begin()->value() == node ||
                          returns_changed_rows(at(tree, "/SelectStmt"), changes.front());
  statement.whole_table = type == "DeleteStmt" && at(*node, "/whereClause").is_null();
  if (changes.size() > 1) return;
  const auto& conflict = at(*node, "/onConflictClause");
  // A subquery may find other rows each time, as one that claims the next job does.
  if (type == "UpdateStmt")
    statement.overwrites = !accumulates(*node) && nodes_in(*node, "SelectStmt").empty();
  if (!conflict.is_null())
    statement.overwrites = !accumulates(conflict) && conflicts_with_itself(*node);
  // Where rows are counted, the server itself says whether DO NOTHING did nothing.
  statement.idempotent =
      statement.overwrites &&
      !(statement.counts_rows && text_at(conflict, "/action") == "ONCONFLICT_NOTHING");
}

// The first of the application's own tables that it names.
std::string table_in(const bj::value& tree) {
  std::set<std::string> defined;
  for (const auto* part : nodes_in(tree, "CommonTableExpr"))
    defined.insert(text_at(*part, "/ctename"));
  std::string first;
  walk_tree(tree, [&](std::string_view /*type*/, const bj::value& node) {
    if (!first.empty() || !node.is_object()) return;
    const auto name = text_at(node, "/relname");
    if (!defined.contains(name) && !name.starts_with("pg_") &&
        text_at(node, "/schemaname") != "information_schema")
      first = name;
  });
  return first;
}

void describe_query(const bj::value& tree, Statement& statement) {
  statement.verb = "SELECT";
  statement.name = table_in(tree);
  statement.kind = statement.name.empty() ? Kind::housekeeping : Kind::read;
  if (const auto& into = at(tree, "/SelectStmt/intoClause/rel");
      !into.is_null() && text_at(into, "/relpersistence") != "t")
    statement.kind = Kind::write;
  for (const auto* call : nodes_in(tree, "FuncCall")) {
    const auto name = last_name(*call, "/funcname");
    const bool built_in = text_at(*call, "/funcname/0/String/sval") == "pg_catalog";
    if (is_harmless_function(name) || (built_in && name != "pg_notify")) continue;
    statement.kind = Kind::assumed_write;
    statement.verb = "CALL";
    statement.name = name;
    return;
  }
}

void describe_transaction_control(const bj::value& node, Statement& statement) {
  const auto kind = replace_all(text_at(node, "/kind"), "TRANS_STMT_", "");
  statement.name = text_at(node, "/savepoint_name");
  if (kind == "BEGIN" || kind == "START") statement.kind = Kind::begin;
  if (kind == "COMMIT" || kind == "PREPARE") statement.kind = Kind::commit;
  if (kind == "COMMIT") statement.verb = "COMMIT";
  if (kind == "ROLLBACK") statement.kind = Kind::rollback;
  if (kind == "SAVEPOINT") statement.kind = Kind::savepoint;
  if (kind == "RELEASE") statement.kind = Kind::release;
  if (kind == "ROLLBACK_TO") statement.kind = Kind::rollback_to;
}

// A change to the schema, or any other statement that has no rule of its own.
void describe_utility(const bj::value& node, Statement& statement) {
  statement.name = table_in(node);
  if (statement.name.empty()) statement.name = last_name(node, "/objects/0/List/items");
  // Programs run these at each start, and they do none of a task's work.
  const bool sets_up = at(node, "/if_not_exists") == true || at(node, "/missing_ok") == true ||
                       at(node, "/replace") == true ||
                       std::ranges::any_of(nodes_in(node, "relpersistence"),
                                           [](const bj::value* kind) { return *kind == "t"; });
  statement.kind = sets_up ? Kind::read : Kind::write;
  statement.idempotent = true;
}

void describe_node(const bj::value& tree, Statement& statement) {
  static const Regex upkeep(
      "^(Variable(Set|Show)|Deallocate|Discard|Listen|Unlisten|ClosePortal|ConstraintsSet|Vacuum|"
      "CheckPoint|Load)Stmt$");
  static const Regex prepared(R"((?is)\bAS\b\s*(.*))");
  if (!tree.is_object() || tree.get_object().empty()) return;
  const std::string_view type = tree.get_object().begin()->key();
  const auto& node = tree.get_object().begin()->value();
  if (upkeep.found_in(type)) return;
  if (type == "TransactionStmt") return describe_transaction_control(node, statement);
  if (type == "PrepareStmt" || type == "ExecuteStmt") {
    statement.kind = type == "PrepareStmt" ? Kind::prepare : Kind::execute;
    statement.name = text_at(node, "/name");
    if (statement.kind == Kind::prepare)
      statement.text = std::string(prepared.last_capture(statement.text).value_or(""));
  } else if (type == "ExplainStmt") {
    if (names_in(items_at(node, "/options"), "/DefElem/defname").contains("analyze"))
      describe_node(at(node, "/query"), statement);
    statement.counts_rows = false;
  } else if (type == "CallStmt" || type == "DoStmt") {
    statement.kind = Kind::assumed_write;
    statement.name = last_name(node, "/funccall/funcname");
    statement.may_commit = true;
  } else if (type == "NotifyStmt") {
    statement.kind = Kind::write;
    statement.name = text_at(node, "/conditionname");
  } else if (type == "FetchStmt" || type == "LockStmt") {
    statement.kind = Kind::read;
    statement.name = table_in(node);
  } else if (type == "CopyStmt" && at(node, "/query").is_null()) {
    statement.counts_rows = statement.many_rows = at(node, "/is_from") == true;
    statement.kind = statement.counts_rows ? Kind::write : Kind::read;
    statement.name = table_in(node);
  } else if (const auto changes = changes_in(tree);
             !changes.empty() && statement.verb != "CREATE") {
    describe_changes(tree, changes, statement);
  } else if (type == "SelectStmt" || type == "DeclareCursorStmt" || type == "CopyStmt") {
    describe_query(tree, statement);
  } else {
    describe_utility(node, statement);
  }
}

void read_values(const bj::value& tree, Statement& statement) {
  walk_tree(tree, [&](std::string_view type, const bj::value& node) {
    if (type == "A_Const" && statement.literals.size() < limits::sql_row_values)
      statement.literals.push_back(text_at(node, "/sval/sval") + text_at(node, "/ival/ival") +
                                   text_at(node, "/fval/fval"));
    if (type == "whereClause" && reads_clock(node)) statement.compares_clock = true;
    if ((type == "valuesLists" && items_at(node, "").size() > 1) || type == "RangeFunction" ||
        (type == "FuncCall" && last_name(node, "/funcname") == "unnest") ||
        (type == "kind" && (node == "AEXPR_IN" || node == "AEXPR_OP_ANY")))
      statement.many_rows = true;
  });
}

// A bulk INSERT may be too long to parse, and a newer server knows more syntax than the library.
Statement unparsed(std::string_view query) {
  static const Regex change(std::string(leading_comments) +
                            R"((?:(?:insert|merge)\s+into|update|delete\s+from)\s+(?:only\s+)?)"
                            R"((?:"?\w+"?\.)?("\w+"|\w+))");
  Statement statement{
      .kind = Kind::unparsed, .verb = "QUERY", .text = std::string(query), .many_rows = true};
  const auto start = change.first_match(query);
  if (!start) return statement;
  const auto table = change.last_capture(*start).value_or("");
  statement.verb = first_word(query);
  statement.name = table.starts_with('"') ? replace_all(table, "\"", "") : lower(table);
  statement.counts_rows = true;
  return statement;
}

}  // namespace

std::vector<Statement> parse_sql(std::string_view query) {
  const auto tree = tree_of(std::string(query));
  if (tree.is_null()) return {unparsed(query)};
  std::vector<Statement> statements;
  for (const auto& raw : items_at(tree, "/stmts")) {
    auto& statement = statements.emplace_back();
    statement.offset =
        std::min(query.size(), static_cast<std::size_t>(count_at(raw, "/stmt_location")));
    const auto size = static_cast<std::size_t>(count_at(raw, "/stmt_len"));
    statement.text = trim(query.substr(statement.offset, size == 0 ? npos : size));
    statement.verb = first_word(statement.text);
    describe_node(at(raw, "/stmt"), statement);
    read_values(raw, statement);
  }
  return statements;
}

}  // namespace squall::protocols::postgres
