#include "protocols/postgres/functions.h"

#include "base/regex.h"

namespace squall::protocols::postgres {

// A prefix stands for a family only where an application is unlikely to use it for its own.
bool is_harmless_function(std::string_view name) {
  static const Regex known(
      R"(^((pg|jsonb?|array|regexp|ts|st|txid|uuid_generate|bool|bit|percentile|stddev|var)_\w+)"
      R"(|to_(char|date|timestamp|number|jsonb?|hex|ts\w+|reg\w+)|\w+_?to_tsquery|setweight)"
      R"(|date(_trunc|_part|_bin)?|make_(date|time|timestamp|timestamptz|interval)|age|extract)"
      R"(|now|(clock|statement|transaction)_timestamp|timezone|justify_\w+|has_\w+_privilege)"
      R"(|current_(schemas?|database|setting)|set_config|version|format(_type)?|\w+_description)"
      R"(|count|sum|avg|min|max|every|mode|stddev|variance|corr|string_(agg|to_array)|row_to_json)"
      R"(|row_number|(dense_|percent_)?rank|cume_dist|ntile|lag|lead|(first|last|nth)_value)"
      R"(|unnest|cardinality|generate_(series|subscripts)|(next|curr|last|set)val|gen_random_uuid)"
      R"(|lower|upper|initcap|(char_|octet_)?length|[blr]?trim|[lr]pad|left|right|substr(ing)?)"
      R"(|concat(_ws)?|replace|translate|split_part|position|strpos|starts_with|repeat|reverse)"
      R"(|quote_\w+|chr|ascii|md5|sha\d+|hashtext\w*|encode|decode|convert_(from|to)|digest|crypt)"
      R"(|abs|ceil(ing)?|floor|round|trunc|mod|power|sqrt|exp|ln|log|sign|random|unaccent)"
      R"(|(word_)?similarity|(cosine|l1|l2)_distance|inner_product|vector_(dims|norm))"
      R"(|(ts|tstz|date|num|int4|int8)range|inet_(client|server)_\w+|num_(non)?nulls)$)");
  return name != "pg_notify" && known.found_in(name);
}

}  // namespace squall::protocols::postgres
