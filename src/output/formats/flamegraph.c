#include "output/formats/flamegraph.h"

#include <string.h>

#include "base/map.h"
#include "output/escape.h"
#include "output/flamegraph_script.h"

/* In pixels. flamegraph.js reads the first four from the drawing. */
enum {
    MARGIN = 10,
    GRAPH_WIDTH = 1180,
    LETTER_WIDTH = 7,
    LABEL_INDENT = 3,
    ROW_HEIGHT = 16,
    HEADER_HEIGHT = 44,
    FOOTER_HEIGHT = 30,
    NARROWEST_FRACTION = 50, /* of a pixel; a frame that is narrower is left out */
};

struct drawing {
    struct text *out;
    const struct folded_stack *stacks;
    double total;
    size_t height;
};

/* A frame that a run of stacks share. */
struct frame {
    const char *name;
    size_t size;
    size_t depth;
    double before; /* the count of all stacks to its left */
    double count;
};

/* The name has no control characters. XML also forbids U+FFFE and U+FFFF. */
static void append_xml(struct text *out, const char *name, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (strchr("<>&\"'", name[i])) {
            text_printf(out, "&#%d;", name[i]);
        } else if (size - i >= 3 && memcmp(name + i, "\xef\xbf", 2) == 0 &&
                   (uint8_t)name[i + 2] >= 0xbe) {
            escape_as_c(out, name + i, 3);
            i += 2;
        } else {
            text_append(out, name + i, 1);
        }
    }
}

static void append_label(struct text *out, const struct frame *frame, double width)
{
    size_t room = width > LABEL_INDENT ? (size_t)(width - LABEL_INDENT) / LETTER_WIDTH : 0;
    size_t size = frame->size;

    if (room < 3)
        return;
    if (size > room)
        for (size = room - 2; size > 0 && (frame->name[size] & 0xc0) == 0x80;)
            size--;
    append_xml(out, frame->name, size);
    text_puts(out, size < frame->size ? ".." : "");
}

static void draw_frame(const struct drawing *drawing, const struct frame *frame)
{
    uint64_t hash = map_hash(frame->name, frame->size);
    double start = frame->before / drawing->total;
    double share = frame->count / drawing->total;
    double x = MARGIN + start * GRAPH_WIDTH;
    size_t y = drawing->height - FOOTER_HEIGHT - (frame->depth + 1) * ROW_HEIGHT;
    struct text *out = drawing->out;

    text_printf(out, "<g class=\"frame\" data-start=\"%.9f\" data-share=\"%.9f\"><title>", start,
                share);
    append_xml(out, frame->name, frame->size);
    text_printf(out,
                " (%.0f, %.2f%%)</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" "
                "fill=\"rgb(%d,%d,%d)\"/><text x=\"%.2f\" y=\"%zu\">",
                frame->count, 100 * share, x, y, share * GRAPH_WIDTH, ROW_HEIGHT - 1,
                215 + (int)(hash % 40), 100 + (int)(hash / 40 % 130), 40 + (int)(hash / 5200 % 40),
                x + LABEL_INDENT, y + ROW_HEIGHT - 5);
    append_label(out, frame, share * GRAPH_WIDTH);
    text_puts(out, "</text></g>\n");
}

static size_t frame_size(const struct folded_stack *stack, size_t offset)
{
    const char *end = memchr(stack->frames + offset, ';', stack->size - offset);

    return end ? (size_t)(end - stack->frames) - offset : stack->size - offset;
}

/* Draws what `parent` calls. Stacks from `first` to `end` share the text before `offset`. */
static void draw_callees(const struct drawing *drawing, const struct frame *parent, size_t first,
                         size_t end, size_t offset)
{
    const struct folded_stack *stacks = drawing->stacks;
    struct frame frame = {.depth = parent->depth + 1, .before = parent->before};

    if (first < end && stacks[first].size < offset) /* It ends at the parent. */
        first++;
    for (size_t next; first < end; first = next) {
        frame.name = stacks[first].frames + offset;
        frame.size = frame_size(&stacks[first], offset);
        frame.before += frame.count;
        frame.count = 0;
        for (next = first; next < end && frame_size(&stacks[next], offset) == frame.size &&
                           memcmp(stacks[next].frames + offset, frame.name, frame.size) == 0;
             next++)
            frame.count += (double)stacks[next].count;
        if (frame.count * GRAPH_WIDTH * NARROWEST_FRACTION < drawing->total)
            continue;
        draw_frame(drawing, &frame);
        draw_callees(drawing, &frame, first, next, offset + frame.size + 1);
    }
}

static void draw_surroundings(const struct drawing *drawing)
{
    int width = GRAPH_WIDTH + 2 * MARGIN;

    text_printf(drawing->out,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
                "viewBox=\"0 0 %d %zu\" data-margin=\"%d\" data-width=\"%d\" data-letter=\"%d\" "
                "data-indent=\"%d\">\n",
                width, drawing->height, width, drawing->height, MARGIN, GRAPH_WIDTH, LETTER_WIDTH,
                LABEL_INDENT);
    text_printf(drawing->out,
                "<style>text{font:11.5px monospace} .frame,.button{cursor:pointer} "
                ".button{text-decoration:underline} .frame:hover rect{stroke:#000} "
                ".match rect{fill:#d070ff} .caller{opacity:.5} .hidden{display:none}</style>\n"
                "<rect width=\"100%%\" height=\"100%%\" fill=\"#fafaf5\"/>\n"
                "<text x=\"%d\" y=\"24\" text-anchor=\"middle\" style=\"font-size:17px\">"
                "Flame Graph</text>\n"
                "<text id=\"reset\" class=\"button hidden\" x=\"%d\" y=\"24\">Reset zoom</text>\n"
                "<text id=\"search\" class=\"button\" x=\"%d\" y=\"24\" text-anchor=\"end\">"
                "Search</text>\n"
                "<text id=\"details\" x=\"%d\" y=\"%zu\"/>\n"
                "<text id=\"matched\" x=\"%d\" y=\"%zu\" text-anchor=\"end\"/>\n",
                width / 2, MARGIN, width - MARGIN, MARGIN, drawing->height - MARGIN, width - MARGIN,
                drawing->height - MARGIN);
}

static size_t depth_of(const struct folded_stack *stack)
{
    size_t depth = 1;

    for (size_t i = 0; i < stack->size; i++)
        depth += stack->frames[i] == ';';
    return depth;
}

void flamegraph_draw(struct text *out, const struct folded_stacks *list)
{
    struct drawing drawing = {.out = out, .stacks = list->stacks.items};
    struct frame root = {.name = "all", .size = strlen("all")};
    size_t deepest = 0;

    for (size_t i = 0; i < list->stacks.count; i++) {
        size_t depth = depth_of(&drawing.stacks[i]);

        root.count += (double)drawing.stacks[i].count;
        deepest = depth > deepest ? depth : deepest;
    }
    drawing.total = root.count;
    drawing.height = HEADER_HEIGHT + (deepest + 1) * ROW_HEIGHT + FOOTER_HEIGHT;
    draw_surroundings(&drawing);
    if (list->stacks.count > 0) {
        draw_frame(&drawing, &root);
        draw_callees(&drawing, &root, 0, list->stacks.count, 0);
    }
    text_printf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", FLAMEGRAPH_SCRIPT);
}
