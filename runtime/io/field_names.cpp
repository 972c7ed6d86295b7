#include "runtime/io/field_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <numeric>
#include <set>

#include "runtime/io/stored.hpp"

namespace runnel::io {
namespace {

using Names = std::span<const std::string>;

std::string_view first_step(std::string_view path) { return path.substr(0, path.find_first_of(".[")); }

/// Turns "p.y" into "p[1]", and "y" into "[1]". The letters of a colour count only beside an r and a g, since
/// fields named a, b, c are no colour.
std::vector<std::string> with_subscripts(Names names) {
  std::vector<std::string> paths(names.begin(), names.end());
  for (std::string& path : paths) {
    if (!path.empty() && (path.size() == 1 || path[path.size() - 2] == '.')) {
      path.back() = static_cast<char>(std::tolower(static_cast<unsigned char>(path.back())));
    }
  }
  const std::set<std::string> all(paths.begin(), paths.end());
  for (std::string& path : paths) {
    const std::size_t start = path.rfind('.') + 1;
    const std::string parent = path.substr(0, start);
    const std::string_view letters =
        all.contains(parent + 'r') && all.contains(parent + 'g') ? "rgba" : "xyzw";
    if (path.size() == start + 1 && letters.find(path.back()) != std::string_view::npos) {
      path = fmt::format("{}[{}]", parent.substr(0, start == 0 ? 0 : start - 1), letters.find(path.back()));
    }
  }
  return paths;
}

/// The place of each wanted name among the stored ones, or -1.
std::vector<int> places_of(Names stored, Names wanted) {
  std::map<std::string_view, int> places;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    places.emplace(stored[i], static_cast<int>(i));
  }
  std::vector<int> found;
  for (const std::string& name : wanted) {
    const auto place = places.find(name);
    found.push_back(place == places.end() || name.empty() ? -1 : place->second);
  }
  return found;
}

/// As places_of(), but a letter on one side also matches a subscript on the other.
std::vector<int> places_of_components(Names stored, Names wanted) {
  std::vector<int> found = places_of(stored, wanted);
  for (const std::vector<int>& more :
       {places_of(with_subscripts(stored), wanted), places_of(stored, with_subscripts(wanted))}) {
    std::ranges::transform(found, more, found.begin(), [](int a, int b) { return a >= 0 ? a : b; });
  }
  return found;
}

/// Each outermost name once, and the components of a vector by their letters.
std::string outline(Names names) {
  std::string text;
  std::string_view last;
  for (const std::string& name : names) {
    std::string_view step = first_step(name);
    if (name.size() == 3 && name[0] == '[' && name[1] >= '0' && name[1] <= '3') {
      step = std::string_view("xyzw").substr(name[1] - '0', 1);
    }
    if (!step.empty() && step != last) {
      text.append(text.empty() ? "" : ", ").append(step);
    }
    last = step;
  }
  return text;
}

std::string python_string(std::string_view name) {
  std::string text = "'";
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '\\' && i + 1 < name.size()) {
      text += name.substr(i++, 2);
    } else if (name[i] == '\\' || name[i] == '\'' || static_cast<unsigned char>(name[i]) < ' ') {
      text += fmt::format("\\x{:02x}", static_cast<int>(name[i]));
    } else {
      text += name[i];
    }
  }
  return text + '\'';
}

[[noreturn]] void refuse_name(std::string_view name) {
  throw FileError(
      fmt::format("the names do not describe a record at '{}'; give each field once, and all of an array's "
                  "items in order and of one type",
                  name));
}

/// Takes "[1][2]" off the front of a path.
Extents take_subscripts(std::string_view& path) {
  Extents subscripts;
  while (path.starts_with('[')) {
    std::uint16_t subscript = 0;
    const auto [end, error] = std::from_chars(path.data() + 1, path.data() + path.size(), subscript);
    if (error != std::errc() || !path.substr(end - path.data()).starts_with(']')) {
      refuse_name(path);
    }
    subscripts.push_back(subscript);
    path.remove_prefix(end + 1 - path.data());
  }
  return subscripts;
}

/// "('name', type)" or "('name', type, shape)", from the numbers whose paths start with that name.
std::string member_descr(Names names, Names codes) {
  struct Item {
    std::vector<std::string> names;
    std::vector<std::string> codes;
    bool operator==(const Item&) const = default;
  };
  const std::string_view name = first_step(names[0]);
  std::map<Extents, Item> items;
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::string_view rest = std::string_view(names[i]).substr(name.size());
    const Extents subscripts = take_subscripts(rest);
    if ((!rest.empty() && rest[0] != '.') || (!items.empty() && subscripts < items.rbegin()->first)) {
      refuse_name(names[i]);
    }
    items[subscripts].names.emplace_back(rest.substr(rest.empty() ? 0 : 1));
    items[subscripts].codes.push_back(codes[i]);
  }
  Extents shape = items.rbegin()->first;
  for (std::int64_t& extent : shape) {
    ++extent;
  }
  const Item& item = items.begin()->second;
  if (product(shape) != static_cast<double>(items.size()) ||
      std::ranges::any_of(items, [&](const auto& other) { return other.second != item; })) {
    refuse_name(name);
  }
  const bool is_number = item.names.size() == 1 && item.names[0].empty();
  return fmt::format("({}, {}{})", python_string(name),
                     is_number ? item.codes[0] : record_descr(item.names, item.codes),
                     shape.empty() ? "" : ", " + tuple_text(shape));
}

}  // namespace

std::string path_step(std::string_view name) {
  std::string step;
  for (const char c : name) {
    step += c == '.' || c == '[' ? fmt::format("\\x{:02x}", static_cast<int>(c)) : std::string(1, c);
  }
  return step;
}

std::vector<int> match_names(Names stored, Names wanted) {
  std::vector<int> in_order(wanted.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  std::vector<int> found = places_of_components(stored, wanted);
  if (std::ranges::is_permutation(found, in_order)) {
    return found;
  }
  std::set<std::string_view> members;
  std::ranges::transform(stored, std::inserter(members, members.end()), first_step);
  members.erase("");
  for (const int i : in_order) {
    const std::string_view member = first_step(wanted[i]);
    if ((found[i] >= 0 && found[i] != i) || (members.contains(member) && first_step(stored[i]) != member)) {
      throw FileError(
          fmt::format("its fields ({}) match ({}) only in part, and not in order; give the fields the same "
                      "names, or the same order",
                      outline(stored), outline(wanted)));
    }
  }
  return in_order;
}

std::string record_descr(Names names, Names codes) {
  std::string descr;
  std::set<std::string_view> seen;
  for (std::size_t begin = 0, end = 0; begin < names.size(); begin = end) {
    const std::string_view name = first_step(names[begin]);
    if (name.empty() || !seen.insert(name).second) {
      refuse_name(names[begin]);
    }
    while (end < names.size() && first_step(names[end]) == name) {
      ++end;
    }
    descr += descr.empty() ? "[" : ", ";
    descr += member_descr(names.subspan(begin, end - begin), codes.subspan(begin, end - begin));
  }
  return descr + ']';
}

}  // namespace runnel::io
