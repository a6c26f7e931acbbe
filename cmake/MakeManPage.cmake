# A script: fills the scdoc text SOURCE from PROGRAM's help, and makes PAGE of it.
cmake_minimum_required(VERSION 3.21)

# The builder's own plugins and configuration stay out of the page.
function(ask_for_help result)
    set(nowhere "${PAGE}.nowhere")
    execute_process(
        COMMAND "${CMAKE_COMMAND}" -E env --unset=FWPLAN_DATA_DIR "XDG_CONFIG_HOME=${nowhere}"
                "FWPLAN_SYSTEM_DIR=${nowhere}"
                "${PROGRAM}" --no-default-plugins --plugins-dir "${PLUGINS}" --help ${ARGN}
        OUTPUT_VARIABLE output ERROR_VARIABLE problems RESULT_VARIABLE status)
    if(status OR problems MATCHES "fwplan: warning")
        message(FATAL_ERROR "fwplan could not list its options (${status}): ${problems}"
                            "-DFWPLAN_MAN_PAGES=OFF builds without the man pages.")
    endif()
    set(${result} "${output}" PARENT_SCOPE)
endfunction()

# Makes a variable's text mean itself, also at the start of a line.
function(escape variable)
    string(REGEX REPLACE "[\\*_]" "\\\\\\0" text "${${variable}}")
    if(text MATCHES "^[-.#;|:`[]")
        string(PREPEND text "\\")
    endif()
    set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# The usage's second paragraph has a line for each: its name, its operand and a sentence.
function(list_commands usage)
    string(REGEX MATCH "\n\n((  [^\n]+\n)+)" rest "${usage}")
    set(rest "${CMAKE_MATCH_1}")
    while(rest MATCHES "^  ([a-z]+) +([A-Z][A-Z]+)? *([^\n]+)\n(.*)")
        set(rest "${CMAKE_MATCH_4}")
        set(summary "${CMAKE_MATCH_3}")
        string(APPEND COMMANDS "*${CMAKE_MATCH_1}*")
        if(CMAKE_MATCH_2)
            string(APPEND COMMANDS " _${CMAKE_MATCH_2}_")
        endif()
        escape(summary)
        string(APPEND COMMANDS "\n\t${summary}\n\n")
    endwhile()
    if(rest OR NOT COMMANDS)
        message(FATAL_ERROR "fwplan --help lists its commands in an unknown form: ${rest}")
    endif()
    set(COMMANDS "${COMMANDS}" PARENT_SCOPE)
endfunction()

# Appends one group of the JSON to OPTIONS, and those of it that a file may hold to KEYS.
function(list_group rows)
    string(JSON title GET "${rows}" 0 group)
    string(JSON count LENGTH "${rows}")
    math(EXPR last "${count} - 1")
    string(APPEND OPTIONS "## ${title}\n\n")
    set(keys "")
    foreach(index RANGE ${last})
        string(JSON row GET "${rows}" ${index})
        foreach(key name usage help is_key)
            string(JSON ${key} GET "${row}" ${key})
        endforeach()
        escape(usage)
        escape(help)
        string(REGEX REPLACE "^\\\\([^ ]+)(.*)" "*\\1*\\2" usage "${usage}")
        string(REGEX REPLACE "\\* (.+)" "* _\\1_" usage "${usage}")
        string(APPEND OPTIONS "${usage}\n\t${help}\n\n")
        if(is_key)
            list(APPEND keys "*${name}*")
        endif()
    endforeach()
    if(keys)
        list(JOIN keys ", " keys)
        string(REGEX REPLACE " \\(--task (.*)\\)" ", also under [\\1]" title "${title}")
        string(APPEND KEYS "${title}\n\t${keys}\n\n")
    endif()
    set(OPTIONS "${OPTIONS}" PARENT_SCOPE)
    set(KEYS "${KEYS}" PARENT_SCOPE)
endfunction()

ask_for_help(usage)
list_commands("${usage}")

# CMake sorts an object's keys, so the groups' order is read off the text.
ask_for_help(json --json)
string(REGEX MATCHALL "\n    \"[a-z0-9]+\": " groups "${json}")
foreach(group IN LISTS groups)
    string(REGEX MATCH "[a-z0-9]+" group "${group}")
    string(JSON rows GET "${json}" options ${group})
    list_group("${rows}")
endforeach()

escape(SYSTEM_DIR)
configure_file("${SOURCE}" "${PAGE}.scd" @ONLY)
execute_process(COMMAND "${SCDOC}" INPUT_FILE "${PAGE}.scd" OUTPUT_VARIABLE roff
                COMMAND_ERROR_IS_FATAL ANY)

# A flag must stay on one line, and be pasted with the hyphens that a keyboard has.
string(REGEX MATCH "^(.*\n\\.SH NAME\n)(.*)" roff "${roff}")
set(head "${CMAKE_MATCH_1}")
string(REGEX REPLACE "\\\\?-" "\\\\-" body "${CMAKE_MATCH_2}")
string(REGEX REPLACE "([ \n])(\\\\f[BI]|\\\\-\\\\-)" "\\1\\\\%\\2" body "${body}")
file(WRITE "${PAGE}" "${head}${body}")
