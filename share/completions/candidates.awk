# What may stand as the last of the arguments, which are the unquoted words of a line up to the
# cursor. The first line of the output says which paths may: files, directories or none. Each
# further line is a word, a tab and a description.
#
# All of it is asked of the fwplan on the line, whose JSON has one value on each line.

function quoted(text,    parts, count, i) {
    if (text ~ /^~\//)
        text = ENVIRON["HOME"] substr(text, 2)
    count = split(text, parts, "'")
    text = parts[1]
    for (i = 2; i <= count; i++)
        text = text "'\\''" parts[i]
    return "'" text "'"
}

# Fills lines[], and returns how many there are.
function ask(question, lines,    command, count, line) {
    command = quoted(ARGV[1]) setup " " question " 2>/dev/null </dev/null"
    while ((command | getline line) > 0)
        lines[++count] = line
    close(command)
    return count
}

function key_of(line) {
    return match(line, /^ *"[a-z_]+": /) ? substr(line, index(line, "\"") + 1,
                                                  RLENGTH - index(line, "\"") - 3) : ""
}

# An escaped control character stays escaped.
function value_of(line,    text) {
    sub(/^ *("[a-z_]+": )?/, "", line)
    sub(/,$/, "", line)
    if (line !~ /^"/)
        return line == "null" ? "" : line
    line = substr(line, 2, length(line) - 2)
    while (match(line, /\\["\\]/)) {
        text = text substr(line, 1, RSTART - 1) substr(line, RSTART + 1, 1)
        line = substr(line, RSTART + 2)
    }
    return text line
}

# Fills rows[N, KEY] from the objects that start with the key `first`. A list becomes lines.
function read_rows(question, first, rows,    lines, total, i, key, list, count) {
    total = ask(question " --json", lines)
    for (i = 1; i <= total; i++) {
        key = key_of(lines[i])
        count += key == first
        if (key != "" && lines[i] ~ /\[(\],?)?$/)
            list = key
        else if (key != "")
            rows[count + 0, key] = value_of(lines[i])
        else if (lines[i] ~ /^ *"/)
            rows[count + 0, list] = rows[count + 0, list] value_of(lines[i]) "\n"
    }
    return count
}

# The usage's second paragraph has a line for each command: its name, operand and a sentence. The
# sentence may show a longer form, as in "plugins check FILE".
function read_commands(    lines, total, i, words, summary) {
    total = ask("--help --format text", lines)
    for (i = 3; i <= total && match(lines[i], / [A-Z][a-z]/); i++) {
        split(substr(lines[i], 1, RSTART), words, " ")
        summary = summaries[words[1]] = substr(lines[i], RSTART + 1)
        operands[words[1]] = words[2]
        if (match(summary, words[1] " [a-z]+ [A-Z][A-Z]+")) {
            split(substr(summary, RSTART, RLENGTH), words, " ")
            summaries[words[1] " " words[2]] = substr(summary, RSTART)
            operands[words[1] " " words[2]] = words[3]
        }
    }
}

function name_of(flag) {
    sub(/=.*/, "", flag)
    gsub(/_/, "-", flag)
    return tolower(substr(flag, 3))
}

function takes_value(name,    i) {
    for (i = 1; i <= option_count; i++)
        if (options[i, "name"] == name)
            return options[i, "takes"] != "nothing"
    return 0
}

# The flags that choose plugins, and so the other flags. A word that is still being typed is left.
function read_setup(    i, name) {
    for (i = 2; i < last && ARGV[i] != "--"; i++) {
        name = ARGV[i] ~ /^--/ ? name_of(ARGV[i]) : ""
        if (name == "no-default-plugins")
            setup = setup " --" name
        else if (name != "plugins-dir" && name != "config")
            continue
        else if (index(ARGV[i], "="))
            setup = setup " --" name " " quoted(substr(ARGV[i], index(ARGV[i], "=") + 1))
        else if (i + 1 < last)
            setup = setup " --" name " " quoted(ARGV[++i])
    }
}

# Sets command, operand_count, tasks, and `pending`: the option whose value comes next.
function read_line(    i, word) {
    for (i = 2; i < last && !is_past_flags; i++) {
        word = ARGV[i]
        if (word == "--") {
            is_past_flags = 1
        } else if (word ~ /^--/) {
            pending = !index(word, "=") && takes_value(name_of(word)) ? name_of(word) : ""
            if (name_of(word) == "task")
                tasks = pending == "" ? substr(word, 8) : i + 1 < last ? ARGV[i + 1] : ""
        } else if (pending != "") {
            pending = ""
        } else if (command == "" && (tolower(word) in summaries)) {
            command = tolower(word)
        } else if (!operand_count && ((command " " word) in summaries)) {
            command = command " " word
        } else if (word !~ /^-/) {
            command = command == "" ? "plan" : command
            operand_count++
        }
    }
    tasks = "," tolower(tasks == "" ? "all" : tasks) ","
}

function applies(i,    words) {
    split(command, words, " ")
    if (command != "" && !index("\n" options[i, "commands"], "\n" words[1] "\n"))
        return 0
    return options[i, "task"] == "" || index(tasks, ",all,") ||
           index(tasks, "," options[i, "task"] ",")
}

function offer(word, description) {
    word = lead word
    if (substr(word, 1, length(typed)) != typed || (word in offered))
        return
    offered[word] = 1
    sub(/\. .*|\.$/, "", description)
    output = output word "\t" description "\n"
}

function offer_rows(question, key, description,    rows, count, i) {
    count = read_rows(question, key, rows)
    for (i = 1; i <= count; i++)
        offer(rows[i, key], rows[i, description])
}

function offer_kind(kind) {
    if (kind == "model")
        offer_rows("model --presets", "name", "hub_id")
    if (kind == "device")
        offer_rows("devices --catalog", "id", "name")
    if (kind == "directory")
        paths = "directories"
    if (kind == "model" || kind == "file" || (kind == "device" && typed ~ /\//))
        paths = "files"
}

# Each task that has the option adds its own choices.
function offer_values(name,    i, choices, count, c) {
    for (i = 1; i <= option_count; i++) {
        if (options[i, "name"] != name || !applies(i))
            continue
        if (options[i, "is_list"] == "true" && match(typed, /.*,/))
            lead = substr(typed, 1, RLENGTH)
        count = split(options[i, "choices"], choices, "\n")
        for (c = 1; c < count; c++)
            offer(choices[c], "")
        offer_kind(options[i, "takes"])
    }
}

function offer_flags(    i) {
    for (i = 1; i <= option_count; i++)
        if (applies(i))
            offer("--" options[i, "name"], options[i, "help"])
}

function offer_operands(    name, before) {
    before = command == "" ? "" : command " "
    for (name in summaries)
        if (substr(name, 1, length(before)) == before && substr(name, length(before) + 1) !~ / /)
            offer(substr(name, length(before) + 1), summaries[name])
    # At the very start, the commands would be lost among the presets.
    if (command != "" || typed != "")
        offer_kind(tolower(operands[command == "" ? "plan" : command]))
}

BEGIN {
    last = ARGC - 1
    typed = ARGV[last] ""
    paths = "none"
    read_setup()
    option_count = read_rows("--help", "name", options)
    read_commands()
    read_line()
    if (is_past_flags || !option_count) {
        paths = "files"
    } else if (match(typed, /^--[^=]*=/)) {
        lead = substr(typed, 1, RLENGTH)
        offer_values(name_of(typed))
    } else if (pending != "") {
        offer_values(pending)
    } else if (typed ~ /^-/ || operand_count) {
        offer_flags()
    } else {
        offer_operands()
    }
    printf "%s\n%s", paths, output
}
