// SPDX-License-Identifier: MIT
// Compiles a formula by recursive descent into steps for a stack machine.
//
//   sum     = product {("+" | "-") product}
//   product = factor {("*" | "/") factor}
//   factor  = "-" factor | "(" sum ")" | ("min" | "max") "(" sum "," sum ")"
//           | number | "seconds" | event [":" mode]
#include "collector/formula.h"

#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/arm-events.h"
#include "base/number.h"

// Each level of nesting holds at most a sum's, a product's and a function's first operand.
#define STACK_SIZE (3 * (FORMULA_MAX_DEPTH + 1))

enum operation {
    PUSH_NUMBER,
    PUSH_INPUT,
    PUSH_SECONDS,
    NEGATE,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    LESSER,
    GREATER,
};

struct step {
    enum operation operation;
    unsigned int input;
    double number;
};

struct formula {
    size_t nr_steps;
    struct step steps[];
};

struct parser {
    const char *text;
    const char *next;
    unsigned int depth;
    struct formula *formula; // has room for a step for each character
    struct formula_names *names;
    struct error *error;
};

static int emit(struct parser *parser, struct step step)
{
    parser->formula->steps[parser->formula->nr_steps++] = step;
    return 0;
}

static char peek(struct parser *parser)
{
    while (isspace((unsigned char)*parser->next))
        parser->next++;
    return *parser->next;
}

static int expected(struct parser *parser, const char *what)
{
    if (!peek(parser))
        return error_set(parser->error, -EINVAL, "expected %s at the end of the formula", what);
    return error_set(parser->error, -EINVAL,
                     "expected %s at character %td of the formula, found \"%.24s\"", what,
                     parser->next - parser->text + 1, parser->next);
}

static int expect(struct parser *parser, char symbol)
{
    const char quoted[] = {'"', symbol, '"', '\0'};

    if (peek(parser) != symbol)
        return expected(parser, quoted);
    parser->next++;
    return 0;
}

static size_t word_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

// A hyphen is a minus, except within one of perf's aliases, such as cache-misses.
static size_t name_length(const char *text)
{
    size_t length = word_length(text);
    char name[FORMULA_INPUT_BYTES];

    for (size_t end = length; text[end] == '-' && end < sizeof(name);) {
        end += 1 + word_length(text + end + 1);
        snprintf(name, sizeof(name), "%.*s", (int)end, text);
        if (arm_event_find(name))
            length = end;
    }
    return length;
}

static bool take_word(struct parser *parser, const char *word)
{
    size_t length = strlen(word);

    if (word_length(parser->next) != length || strncasecmp(parser->next, word, length) != 0)
        return false;
    parser->next += length;
    return true;
}

static int parse_event(struct parser *parser)
{
    struct formula_names *names = parser->names;
    size_t length = name_length(parser->next);
    char name[FORMULA_INPUT_BYTES];
    unsigned int input = 0;

    if (parser->next[length] == ':')
        length += 1 + word_length(parser->next + length + 1);
    if (length >= sizeof(name))
        return expected(parser, "a shorter name");
    snprintf(name, sizeof(name), "%.*s", (int)length, parser->next);
    parser->next += length;
    if (peek(parser) == '(')
        return error_set(parser->error, -EINVAL,
                         "unknown function \"%s\"; a formula can use min and max", name);

    while (input < names->count && strcasecmp(names->text[input], name) != 0)
        input++;
    if (input == FORMULA_MAX_INPUTS)
        return error_set(parser->error, -EINVAL, "the formula has too many events: the limit is %d",
                         FORMULA_MAX_INPUTS);
    if (input == names->count)
        memcpy(names->text[names->count++], name, length + 1);
    return emit(parser, (struct step){PUSH_INPUT, .input = input});
}

static int parse_sum(struct parser *);
static int parse_factor(struct parser *);

static int parse_nested(struct parser *parser, int (*parse)(struct parser *))
{
    if (parser->depth == FORMULA_MAX_DEPTH)
        return error_set(parser->error, -EINVAL,
                         "the formula is nested too deeply: the limit is %d levels",
                         FORMULA_MAX_DEPTH);

    parser->depth++;
    int r = parse(parser);
    parser->depth--;
    return r;
}

static int parse_sum_after(struct parser *parser, char opening)
{
    int r = expect(parser, opening);

    return r < 0 ? r : parse_nested(parser, parse_sum);
}

static int parse_call(struct parser *parser, enum operation operation)
{
    int r = parse_sum_after(parser, '(');

    if (r == 0)
        r = parse_sum_after(parser, ',');
    if (r == 0)
        r = expect(parser, ')');
    return r < 0 ? r : emit(parser, (struct step){.operation = operation});
}

static int parse_factor(struct parser *parser)
{
    char first = peek(parser);
    double number;
    size_t length = decimal_scan(parser->next, &number);

    if (length) {
        parser->next += length;
        return emit(parser, (struct step){PUSH_NUMBER, .number = number});
    }
    if (first == '-') {
        parser->next++;
        int r = parse_nested(parser, parse_factor);
        return r < 0 ? r : emit(parser, (struct step){.operation = NEGATE});
    }
    if (first == '(') {
        int r = parse_sum_after(parser, '(');
        return r < 0 ? r : expect(parser, ')');
    }
    if (take_word(parser, "min"))
        return parse_call(parser, LESSER);
    if (take_word(parser, "max"))
        return parse_call(parser, GREATER);
    if (take_word(parser, "seconds"))
        return emit(parser, (struct step){.operation = PUSH_SECONDS});
    if (isalpha((unsigned char)first) || first == '_')
        return parse_event(parser);
    return expected(parser, "an event, a decimal number or \"(\"");
}

static int parse_product(struct parser *parser)
{
    int r = parse_factor(parser);

    while (r == 0 && (peek(parser) == '*' || peek(parser) == '/')) {
        struct step step = {.operation = *parser->next++ == '*' ? MULTIPLY : DIVIDE};

        r = parse_factor(parser);
        emit(parser, step);
    }
    return r;
}

static int parse_sum(struct parser *parser)
{
    int r = parse_product(parser);

    while (r == 0 && (peek(parser) == '+' || peek(parser) == '-')) {
        struct step step = {.operation = *parser->next++ == '+' ? ADD : SUBTRACT};

        r = parse_product(parser);
        emit(parser, step);
    }
    return r;
}

int formula_parse(const char *text, struct arena *arena, const struct formula **out,
                  struct formula_names *names, struct error *error)
{
    struct parser parser = {.text = text, .next = text, .names = names, .error = error};
    size_t length = strlen(text);

    if (length > FORMULA_MAX_BYTES)
        return error_set(error, -EINVAL, "the formula is too long: the limit is %d characters",
                         FORMULA_MAX_BYTES);

    parser.formula = arena_array(arena, 1, sizeof(struct formula) + length * sizeof(struct step));
    if (!parser.formula)
        return error_no_memory(error);

    names->count = 0;
    int r = parse_sum(&parser);
    if (r < 0)
        return r;
    if (peek(&parser))
        return expected(&parser, "+, -, * or /");

    *out = parser.formula;
    return 0;
}

static double combine(enum operation operation, double left, double right)
{
    switch (operation) {
    case ADD:
        return left + right;
    case SUBTRACT:
        return left - right;
    case MULTIPLY:
        return left * right;
    case DIVIDE:
        return left / right;
    case LESSER:
        return MIN(left, right);
    default:
        return MAX(left, right);
    }
}

double formula_evaluate(const struct formula *formula, const double *inputs, double seconds)
{
    double below[STACK_SIZE], top = 0;
    size_t height = 0;

    for (const struct step *step = formula->steps; step < formula->steps + formula->nr_steps;
         step++) {
        switch (step->operation) {
        case PUSH_NUMBER:
            below[height++] = top;
            top = step->number;
            break;
        case PUSH_INPUT:
            below[height++] = top;
            top = inputs[step->input];
            break;
        case PUSH_SECONDS:
            below[height++] = top;
            top = seconds;
            break;
        case NEGATE:
            top = -top;
            break;
        default:
            // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the parser pushed two operands.
            top = combine(step->operation, below[--height], top);
        }

        // Checked at each step, or min(), max() and 1/x would turn it back into a number.
        if (!isfinite(top))
            return NAN;
    }
    return top + 0.0; // never -0
}
