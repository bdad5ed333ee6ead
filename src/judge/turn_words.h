#pragma once

#include <set>
#include <string>
#include <string_view>

// Whether one turn of a conversation speaks of another. Only words that the two share count, and a
// few English ones that point back, so the names of things do not matter.
namespace squall::judge {

// In lower case, without the commonest words and without the keys of a JSON document.
std::set<std::string> telling_words(std::string_view text);

// "booking" and "booked" are one word here.
bool share_a_word(const std::set<std::string>& some, const std::set<std::string>& others);
// Both have the same word for something that was done, such as "booked" or "sent".
bool share_a_deed(const std::set<std::string>& some, const std::set<std::string>& others);

// "Did that work?"
bool asks_about_earlier(std::string_view request);
// "Yes, all set."
bool affirms(std::string_view answer);

}  // namespace squall::judge
