#include "cli/manual.h"

#include "base/containers.h"

// An option's choices, separated by spaces.
static void write_choices(FILE *out, const struct option_spec *option) {
    for (const char *at = option->argument; *at; at++)
        fputc(*at == '|' ? ' ' : *at, out);
}

static bool has_choices(const struct option_spec *option) {
    return option->type == OPTION_CHOICE || option->type == OPTION_SWITCH;
}

// The first clause of a help text, without what a shell's quotes or brackets would mind.
static void write_brief(FILE *out, const char *text) {
    for (const char *at = text; *at && !strchr(";:(", *at) && !starts_with(at, ". "); at++)
        if (!strchr("'\\[]", *at))
            fputc(*at, out);
}

void completions_write_bash(FILE *out) {
    fputs("_gpulap() {\n    local word=$2 before=$3 words=\n"
          "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]] && return\n"
          "    case $COMP_CWORD:${COMP_WORDS[1]}:$before:$word in\n    1:*) words='",
          out);
    FOR_EACH_COMMAND (command)
        fprintf(out, "%s ", command->name);
    fputs("' ;;\n", out);
    FOR_EACH_COMMAND (command) {
        AUTO_ARRAY struct option_spec *options = options_flatten(command->groups);
        FOR_EACH (option, options) {
            if (has_choices(option)) {
                fprintf(out, "    *:%s:--%s:*) words='", command->name, option->name);
                write_choices(out, option);
                fputs("' ;;\n", out);
            }
        }
        fprintf(out, "    *:%s:*:-*) words='--help", command->name);
        FOR_EACH (option, options)
            fprintf(out, " --%s", option->name);
        fputs("' ;;\n", out);
    }
    fputs("    esac\n    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\n"
          "complete -o default -F _gpulap gpulap\n",
          out);
}

void completions_write_zsh(FILE *out) {
    fputs("#compdef gpulap\nif ((CURRENT == 2)); then\n    local -a all=(\n", out);
    FOR_EACH_COMMAND (command) {
        fprintf(out, "        '%s:", command->name);
        write_brief(out, command->summary);
        fputs("'\n", out);
    }
    fputs("    )\n    _describe command all\n    return\nfi\nshift words\n((CURRENT--))\n"
          "case $words[1] in\n",
          out);
    FOR_EACH_COMMAND (command) {
        fprintf(out, "%s) _arguments -S", command->name);
        AUTO_ARRAY struct option_spec *options = options_flatten(command->groups);
        FOR_EACH (option, options) {
            bool flag = option->type == OPTION_FLAG;
            fprintf(out, " \\\n    '*--%s%s[", option->name, flag ? "" : "=");
            write_brief(out, option->help);
            fputs(flag ? "]" : has_choices(option) ? "]:value:(" : "]:value:_files", out);
            if (has_choices(option))
                write_choices(out, option);
            fputs(has_choices(option) ? ")'" : "'", out);
        }
        fputs(" '*:file:_files' ;;\n", out);
    }
    fputs("esac\n", out);
}

void completions_write_fish(FILE *out) {
    FOR_EACH_COMMAND (command) {
        fprintf(out, "complete -c gpulap -n __fish_use_subcommand -f -a %s -d '", command->name);
        write_brief(out, command->summary);
        fputs("'\n", out);
        AUTO_ARRAY struct option_spec *options = options_flatten(command->groups);
        FOR_EACH (option, options) {
            fprintf(out, "complete -c gpulap -n '__fish_seen_subcommand_from %s' -l %s",
                    command->name, option->name);
            if (option->letter)
                fprintf(out, " -s %c", option->letter);
            fputs(option->type == OPTION_FLAG ? " -d '"
                  : has_choices(option)       ? " -xa '"
                                              : " -rd '",
                  out);
            if (has_choices(option)) {
                write_choices(out, option);
                fputs("' -d '", out);
            }
            write_brief(out, option->help);
            fputs("'\n", out);
        }
    }
}
