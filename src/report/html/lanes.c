// The picture of a line's worst request: its lanes in a row, each joined to the bytes that it uses.
#include <inttypes.h>
#include <string.h>

#include "model/cost.h"
#include "report/html/writer.h"

enum { WIDTH = 1000, MARGIN = 56, LANE_HEIGHT = 18, TARGET_TOP = 70, STACK_HEIGHT = 128 };

struct picture {
    struct html *html;
    const struct arch *arch;
    struct request request;
    uint64_t addresses[MAX_LANES];
};

static bool read_request(struct picture *picture, const json_t *finding) {
    const json_t *kernel = json_array_get(json_object_get(picture->html->document, "kernels"),
                                          document_get_count(finding, "kernel_index"));
    const char *arch =
        document_get_text(json_object_get(finding, "arch") ? finding : kernel, "arch");
    picture->arch = arch ? arch_find(arch) : NULL;
    if (!picture->arch)
        picture->arch = arch_default(arch && starts_with(arch, "gfx") ? VENDOR_AMD : VENDOR_NVIDIA);
    picture->request = (struct request){
        .space = (enum space)space_named(document_get_text(finding, "space")),
        .access = (enum access)access_named(document_get_text(finding, "access")),
        .operation = (enum operation)operation_named(document_get_text(finding, "operation")),
        .bytes = (uint32_t)document_get_count(finding, "bytes"),
        .addresses = picture->addresses,
    };
    DOCUMENT_EACH (address, finding, "lane_addresses") {
        picture->addresses[address_at] = (uint64_t)json_integer_value(address);
        if (json_is_integer(address)) picture->request.lane_mask |= 1ull << address_at;
    }
    return picture->request.lane_mask;
}

static double lane_width(const struct picture *picture) {
    return (double)(WIDTH - MARGIN) / picture->arch->rules.wave_size;
}

// Only the lanes in `shown` have a thread to their bytes.
static void begin(const struct picture *picture, double height, uint64_t shown,
                  const char *targets) {
    struct html *html = picture->html;
    html_print(
        html,
        "<figure><svg class=\"lanes\" viewBox=\"0 0 %d %.0f\" role=\"img\" aria-label=\"lanes "
        "against %s\"><text class=\"axis\" y=\"13\">lanes</text>"
        "<text class=\"axis\" y=\"%d\">%s</text>\n",
        WIDTH, height, targets, TARGET_TOP + 13, targets);
    double width = lane_width(picture);
    for (uint32_t lane = 0; lane < picture->arch->rules.wave_size; lane++) {
        bool is_active = picture->request.lane_mask >> lane & 1;
        html_print(html, "<g class=\"%s\"><title>lane %u: ",
                   shown >> lane & 1 ? "lane"
                   : is_active       ? "lane later"
                                     : "lane idle",
                   lane);
        if (is_active)
            html_print(html, "byte %s", GROUPED(picture->addresses[lane]));
        else
            html_print(html, "idle");
        html_print(html,
                   "</title><rect x=\"%.1f\" width=\"%.1f\" height=\"%d\" rx=\"3\"/>"
                   "<text x=\"%.1f\" y=\"12.5\">%u</text></g>",
                   MARGIN + lane * width + 1, width - 2, LANE_HEIGHT, MARGIN + (lane + 0.5) * width,
                   lane);
    }
}

static void draw_thread(const struct picture *picture, uint64_t lane, double x) {
    double from = MARGIN + ((double)lane + 0.5) * lane_width(picture);
    int middle = (LANE_HEIGHT + TARGET_TOP) / 2;
    html_print(picture->html, "<path class=\"thread\" d=\"M%.1f %dC%.1f %d %.1f %d %.1f %d\"/>",
               from, LANE_HEIGHT, from, middle, x, middle, x, TARGET_TOP);
}

static void draw_box(struct html *html, const char *style, double x, double y, double width,
                     double height) {
    html_print(html, "<rect class=\"%s\" x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\"/>",
               style, x, y, width, height);
}

// A sorted set of small size.
struct set {
    size_t count;
    uint64_t items[8 * MAX_LANES];
};

static size_t set_position(const struct set *set, uint64_t item) {
    size_t at = 0;
    while (at < set->count && set->items[at] < item) at++;
    return at;
}

static void set_add(struct set *set, uint64_t item) {
    size_t at = set_position(set, item);
    if ((at < set->count && set->items[at] == item) || set->count == COUNT_OF(set->items)) return;
    memmove(set->items + at + 1, set->items + at, (set->count++ - at) * sizeof item);
    set->items[at] = item;
}

static void draw_sectors(const struct picture *picture) {
    enum { HEIGHT = 20, MOST_WIDTH = 120 };
    struct html *html = picture->html;
    const struct request *request = &picture->request;
    struct cost_rules rules = picture->arch->rules;
    bool is_local = request->space == SPACE_LOCAL;
    uint64_t starts[MAX_LANES], size = 1u << rules.line_shift;
    uint64_t bytes = is_local && request->bytes > 4 ? 4 : request->bytes;
    struct set sectors = {0};
    EACH_LANE (lane, request->lane_mask) {
        starts[lane] = is_local
                           ? rules_local_address(rules, request->addresses[lane], (uint32_t)lane)
                           : request->addresses[lane];
        set_add(&sectors, starts[lane] / size);
        set_add(&sectors, (starts[lane] + bytes - 1) / size);
    }
    double pitch = (double)(WIDTH - MARGIN) / (double)sectors.count;
    if (pitch > MOST_WIDTH) pitch = MOST_WIDTH;
    double left = (WIDTH + MARGIN - pitch * (double)sectors.count) / 2, width = pitch * 0.86;
    begin(picture, TARGET_TOP + HEIGHT + 16, request->lane_mask, size > 32 ? "lines" : "sectors");
    for (size_t at = 0, every = 1 + (size_t)(50 / pitch); at < sectors.count; at++) {
        double x = left + (double)at * pitch;
        draw_box(html, "sector", x, TARGET_TOP, width, HEIGHT);
        if (at % every == 0)
            html_print(html, "<text class=\"tick\" x=\"%.1f\" y=\"%d\">%s</text>", x,
                       TARGET_TOP + HEIGHT + 12, GROUPED(sectors.items[at] * size));
    }
    EACH_LANE (lane, request->lane_mask) {
        for (uint64_t from = starts[lane], end = from + bytes, to; from < end; from = to) {
            to = (from / size + 1) * size < end ? (from / size + 1) * size : end;
            double part = width * (double)(to - from) / (double)size;
            double x = left + (double)set_position(&sectors, from / size) * pitch +
                       width * (double)(from % size) / (double)size;
            draw_box(html, "used", x, TARGET_TOP, part < 1 ? 1 : part, HEIGHT);
            if (from == starts[lane]) draw_thread(picture, lane, x + part / 2);
        }
    }
    struct cost cost = request_cost(picture->arch, request);
    html_print(
        html,
        "</svg>\n<figcaption>The worst request takes %u %s of %" PRIu64 " bytes, where %u would "
        "do. <i class=\"key\"></i>Used. <i class=\"key bad\"></i>Moved for nothing. Numbers are "
        "byte offsets.%s</figcaption></figure>\n",
        cost.transactions, transaction_name(picture->arch, request->space, cost.transactions), size,
        cost.ideal, bytes < request->bytes ? " Each lane's first word is shown." : "");
}

// Of the groups of lanes that share passes through the banks, the one that wastes most.
static uint64_t worst_group(const struct picture *picture) {
    struct request part = picture->request;
    uint64_t worst = part.lane_mask;
    uint32_t most = 0;
    for (uint64_t rest = part.lane_mask; rest; rest &= ~part.lane_mask) {
        part.lane_mask = rest & rules_bank_group(picture->arch->rules, part.access, part.bytes,
                                                 (uint32_t)__builtin_ctzll(rest));
        struct cost cost = request_cost(picture->arch, &part);
        if (cost.transactions - cost.ideal <= most) continue;
        most = cost.transactions - cost.ideal;
        worst = part.lane_mask;
    }
    return worst;
}

static void draw_banks(const struct picture *picture) {
    struct html *html = picture->html;
    const struct request *request = &picture->request;
    uint64_t lanes = worst_group(picture);
    uint32_t banks = rules_bank_count(picture->arch->rules, request->access);
    uint32_t depths[MAX_LANES] = {0}, deepest = 1;
    struct set words = {0};
    EACH_LANE (lane, lanes)
        for (uint64_t word = request->addresses[lane] / BANK_BYTES;
             word * BANK_BYTES < request->addresses[lane] + request->bytes; word++)
            set_add(&words, word);
    for (size_t at = 0; at < words.count; at++)
        if (++depths[words.items[at] % banks] > deepest) deepest++;

    double pitch = (double)(WIDTH - MARGIN) / banks, top = TARGET_TOP + LANE_HEIGHT + 3;
    double step = deepest * 14 > STACK_HEIGHT ? (double)STACK_HEIGHT / deepest : 14;
    begin(picture, top + step * deepest, lanes, "banks");
    html_print(html, "<text class=\"axis\" y=\"%.0f\">words</text>", top + 10);
    for (uint32_t bank = 0; bank < banks; bank++) {
        double x = MARGIN + bank * pitch + 1;
        html_print(html,
                   "<g class=\"bank\"><title>bank %u: %u word%s</title><rect x=\"%.1f\" y=\"%d\" "
                   "width=\"%.1f\" height=\"%d\" rx=\"3\"/><text x=\"%.1f\" y=\"%.1f\">%u</text>",
                   bank, depths[bank], plural(depths[bank]), x, TARGET_TOP, pitch - 2, LANE_HEIGHT,
                   x + pitch / 2 - 1, TARGET_TOP + 12.5, bank);
        for (uint32_t depth = 0; depth < depths[bank]; depth++)
            draw_box(html, depth ? "waiting" : "used", x, top + depth * step, pitch - 2,
                     step * 0.8);
        html_print(html, "</g>");
    }
    EACH_LANE (lane, lanes) {
        uint64_t bank = request->addresses[lane] / BANK_BYTES % banks;
        draw_thread(picture, lane, MARGIN + ((double)bank + 0.5) * pitch);
    }
    struct cost cost = request_cost(picture->arch, request);
    html_print(
        html,
        "</svg>\n<figcaption>The worst request takes %u passes, where %u would do: a bank serves "
        "one word in each. <i class=\"key\"></i>Served at once. <i class=\"key bad\"></i>Waits "
        "its turn.%s</figcaption></figure>\n",
        cost.transactions, cost.ideal,
        lanes != request->lane_mask ? " The pale lanes have passes of their own." : "");
}

void html_lanes(struct html *html, const json_t *finding) {
    struct picture picture = {.html = html};
    if (!read_request(&picture, finding)) return;
    if (picture.request.space == SPACE_SHARED)
        draw_banks(&picture);
    else
        draw_sectors(&picture);
}
