# Reads layers.txt, then the paths of source files, and reports each #include that no rule allows.

FNR == NR {
  sub(/#.*/, "")
  starts_rule = $0 ~ /^[^ ]/
  if (starts_rule) {
    rule = $1
    allowed[rule] = allowed[rule]
  }
  for (i = starts_rule ? 2 : 1; i <= NF; ++i) {
    allowed[rule] = allowed[rule] ($i ~ /^@/ ? allowed[$i] : " " $i)
  }
  next
}

{
  sources[++count] = $0
  exists[$0] = 1
  if (match($0, /\/include\//)) {
    public_header["<" substr($0, RSTART + RLENGTH) ">"] = $0
  }
}

END {
  for (n = 1; n <= count; ++n) {
    check_file(sources[n])
  }
  if (count == 0) {
    report("there are no source files")
  }
  exit failed
}

function report(message) {
  print message > "/dev/stderr"
  failed = 1
}

function parent(path) {
  return sub(/\/[^\/]*$/, "", path) ? path : ""
}

# The nearest folder with a rule.
function layer_of(path) {
  while (path != "" && !(path in allowed)) {
    path = parent(path)
  }
  return path
}

# The path from the root of the tree's own header, or else the name in angle brackets.
function resolve(spelling,    name) {
  name = substr(spelling, 2, length(spelling) - 2)
  if (name in exists) {
    return name
  }
  return spelling in public_header ? public_header[spelling] : spelling
}

function permits(layer, header,    names, i) {
  if (header ~ /^<[a-z_]+>$/ || (header in exists && layer_of(header) == layer)) {
    return 1
  }
  for (i = split(allowed[layer], names); i > 0; --i) {
    if (names[i] == header || names[i] == layer_of(header) ||
        (names[i] ~ /\*>$/ && index(header, substr(names[i], 1, length(names[i]) - 2)) == 1)) {
      return 1
    }
  }
  return 0
}

function check_file(file,    layer, line, number, header) {
  layer = layer_of(file)
  if (layer == "") {
    report(file ": error: its folder has no rule in tools/scripts/layers.txt")
    return
  }
  while ((getline line < file) > 0) {
    ++number
    if (line ~ /^[ \t]*#[ \t]*include[ \t]*[<"]/ && match(line, /[<"][^>"]*[>"]/)) {
      header = resolve(substr(line, RSTART, RLENGTH))
      if (header ~ /^"/) {
        report(file ":" number ": error: " header " is not a path from the root of the checkout")
      } else if (!permits(layer, header)) {
        report(file ":" number ": error: " layer " may not include " header "; see tools/scripts/layers.txt")
      }
    }
  }
  close(file)
}
